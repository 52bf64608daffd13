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
	if _, known := p.positions[cell]; !known {
		if p.next++; p.next%maxUnsaved == 0 {
			maps.DeleteFunc(p.positions, func(id string, position int) bool {
				return position >= len(p.saved) && position < p.next-maxUnsaved && !matters(id)
			})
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
	if p.file = file; slices.ContainsFunc(cells, func(c Cell) bool { return c.ID == "" }) {
		return false // an older format, which says nothing of ids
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
		if other, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == ".ipynb" && entry.Name()[0] != '.' && os.SameFile(other, p.file) {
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
