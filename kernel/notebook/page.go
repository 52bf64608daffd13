package notebook

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// maxUnsaved is how many unsaved cells that made no turn keep their position.
const maxUnsaved = 4096

// page knows the order of a notebook's cells. No front end sends positions, so it goes by the
// saved file, followed by the cells that have run since, in the order of their first run.
type page struct {
	path string      // empty if the front end named no file
	file os.FileInfo // as last read

	saved     []Cell
	positions map[string]int
	next      int
	deleted   map[string]bool
	// restored holds cells that ran after they were reported deleted. JupyterLab repeats such a
	// report throughout a Run All.
	restored map[string]bool
	// newest is the running cell if this is its first run. setUp holds the new cells that chose a session or
	// an agent and made no turn, since the last turn or the last run of an older cell.
	newest string
	setUp  []string
}

func newPage(path string) *page {
	return &page{path: path, positions: map[string]int{}, deleted: map[string]bool{}, restored: map[string]bool{}}
}

// at implements [session.Positions].
func (p *page) at(cell string) (position int, present bool) {
	position, present = p.positions[cell]
	return position, present && !p.deleted[cell]
}

func (p *page) isSaved(cell string) bool {
	position, known := p.positions[cell]
	return known && position < len(p.saved)
}

// mayBeAbove reports whether other may be above cell whatever its recorded position, because it is deleted,
// unknown, or unsaved while cell is saved.
func (p *page) mayBeAbove(other, cell string) bool {
	_, present := p.at(other)
	return !present || !p.isSaved(other) && p.isSaved(cell)
}

func (p *page) noteChoice(cell string) {
	if cell != "" && cell == p.newest && !slices.Contains(p.setUp, cell) {
		p.setUp = append(p.setUp, cell)
	}
}

// noteTurn notes that a turn was made, after which the cells so far are no longer moved.
func (p *page) noteTurn() { p.newest, p.setUp = "", nil }

// liftSetUp moves the new set-up cells to just above an unsaved cell that runs again. A user who sets
// something up and then re-runs a cell expects it to apply to that cell.
func (p *page) liftSetUp(cell string) {
	lifted := slices.DeleteFunc(p.setUp, func(id string) bool { return p.mayBeAbove(id, cell) || p.isSaved(id) })
	p.setUp = nil
	if len(lifted) == 0 {
		return
	}
	here := p.positions[cell]
	for id, position := range p.positions {
		if position >= here {
			p.positions[id] += len(lifted)
		}
	}
	for i, id := range lifted {
		p.positions[id] = here + i
	}
	p.next += len(lifted)
}

// enter notes that a cell is about to run, and reports whether the other cells have changed.
func (p *page) enter(cell string, deleted []string, matters func(cell string) bool) (changed bool) {
	changed = p.reload()
	maps.DeleteFunc(p.restored, func(id string, _ bool) bool { return !slices.Contains(deleted, id) })
	for _, id := range deleted {
		if _, present := p.at(id); id == cell {
			p.restored[id] = true
		} else if present && !p.restored[id] {
			p.deleted[id], changed = true, true
		}
	}
	delete(p.deleted, cell)
	p.newest = ""
	if _, known := p.positions[cell]; known && !slices.Contains(p.setUp, cell) {
		p.liftSetUp(cell)
	} else if !known {
		p.newest = cell
		p.next++
		if p.next%maxUnsaved == 0 {
			maps.DeleteFunc(p.positions, func(id string, position int) bool {
				return position >= len(p.saved) && position < p.next-maxUnsaved && !matters(id)
			})
			p.setUp = nil
		}
		p.positions[cell] = p.next
	}
	return changed
}

// reload reads the file if it has been saved since the last time. One that cannot be read, as in
// the middle of a save, leaves the page as it was.
func (p *page) reload() bool {
	file := p.locate()
	if file == nil || p.file != nil && file.ModTime().Equal(p.file.ModTime()) && file.Size() == p.file.Size() {
		return false
	}
	cells, err := readSaved(p.path)
	if err != nil {
		return false
	}
	p.file = file
	if slices.ContainsFunc(cells, func(c Cell) bool { return c.ID == "" }) {
		return false // an older notebook format, without cell ids
	}
	p.saved, p.next = cells, len(cells)
	clear(p.positions)
	clear(p.deleted)
	for i, cell := range cells {
		p.positions[cell.ID] = i
	}
	return true
}

// locate finds the file, which may have been renamed within its folder since the kernel started.
func (p *page) locate() os.FileInfo {
	if p.path == "" {
		return nil
	}
	file, _ := os.Stat(p.path)
	if p.file == nil || file != nil && os.SameFile(file, p.file) {
		return file
	}
	dir := filepath.Dir(p.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		isNotebook := filepath.Ext(entry.Name()) == ".ipynb" && entry.Name()[0] != '.'
		if other, err := entry.Info(); err == nil && isNotebook && os.SameFile(other, p.file) {
			p.path = filepath.Join(dir, entry.Name())
			return other
		}
	}
	return file
}

func readSaved(path string) ([]Cell, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file)
}
