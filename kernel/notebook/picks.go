package notebook

// picks remember which cell chose which session or agent. A choice holds for the cells below it,
// so a second Run All goes as the first did.
type picks struct {
	ByCell map[string]string `json:"by_cell"`
	// latest is the cell of the latest choice in this kernel's life.
	latest string
	// earlier is what the running cell chose when it last ran.
	earlier string
}

// outside stands for the cell of a choice that no cell made.
const outside = "\x00"

func (p *picks) pick(cell, value string) {
	if p.latest = cell; cell == "" {
		p.latest = outside
		return
	}
	if p.ByCell == nil {
		p.ByCell = map[string]string{}
	}
	p.ByCell[cell] = value
}

// enter updates current for a cell that is about to run: to the choice of the nearest cell above,
// or else to "". The latest choice stands wherever its own position is unknown.
func (p *picks) enter(page *page, cell string, current *string) {
	p.earlier = p.ByCell[cell]
	delete(p.ByCell, cell)
	if _, present := page.at(p.latest); p.latest != "" && p.latest != cell && (!present || !page.isSaved(p.latest) && page.isSaved(cell)) {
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
