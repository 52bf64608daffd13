package notebook

import "slices"

// picks remember which cell chose which session or agent. A choice holds for the cells below it,
// so a second Run All goes as the first did.
type picks struct {
	ByCell map[string]string `json:"by_cell"`
	// latest is the cell of the latest choice since the kernel started.
	latest string
	// earlier is what the running cell chose when it last ran.
	earlier string
}

// outside is the cell id for a choice that was made outside any cell.
const outside = "\x00"

func (p *picks) pick(cell, value string) {
	p.latest = cell
	if cell == "" {
		p.latest = outside
		return
	}
	if p.ByCell == nil {
		p.ByCell = map[string]string{}
	}
	p.ByCell[cell] = value
}

// enter updates current for a cell that is about to run: to the choice of the nearest cell above, or else to
// "". If the position of the latest choice is unknown, current is left as it is.
func (p *picks) enter(page *page, cell string, current *string) {
	p.earlier = p.ByCell[cell]
	delete(p.ByCell, cell)
	if p.latest != "" && p.latest != cell && page.mayBeAbove(p.latest, cell) {
		return
	}
	here, _ := page.at(cell)
	nearest := -1
	*current = ""
	for other, value := range p.ByCell {
		if position, present := page.at(other); present && position < here && position > nearest {
			nearest, *current = position, value
		}
	}
}

// InForce returns the choices that apply to a cell, in the order of the page. The choice of a deleted cell
// still applies, and keeps its place in the list. The choice of an unsaved cell applies to any saved cell,
// since it may be above it.
func InForce[T any](n *Notebook, cell string, choices []T, cellOf func(T) string) []T {
	n.mu.Lock()
	defer n.mu.Unlock()
	here, _ := n.page.at(cell)
	var holding, placed []T
	for _, choice := range choices {
		position, present := n.page.at(cellOf(choice))
		if n.page.mayBeAbove(cellOf(choice), cell) || position < here {
			holding = append(holding, choice)
			if present {
				placed = append(placed, choice)
			}
		}
	}
	slices.SortStableFunc(placed, func(a, b T) int { return n.page.positions[cellOf(a)] - n.page.positions[cellOf(b)] })
	for i, choice := range holding {
		if _, present := n.page.at(cellOf(choice)); present {
			holding[i], placed = placed[0], placed[1:]
		}
	}
	return holding
}

// IsBelow reports whether other is known to stand below cell.
func (n *Notebook) IsBelow(other, cell string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.page.mayBeAbove(other, cell) && n.page.positions[other] > n.page.positions[cell]
}

// NoteChoice notes that the running cell has chosen a session or an agent, or has changed an agent.
func (n *Notebook) NoteChoice(cell string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.page.noteChoice(cell)
}
