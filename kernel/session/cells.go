package session

import (
	"cmp"
	"slices"
)

// Positions gives the position of a cell on its notebook's page, or false for one that is not there.
type Positions func(cell string) (position int, present bool)

// Arrange makes the turns of a notebook's cells follow its page. It hides those whose cell is gone,
// brings back those whose cell has returned, and puts them in the order of the cells.
// Other turns stay where they are.
func (s *Session) Arrange(notebook string, at Positions) {
	for _, t := range s.Turns {
		if t.Notebook != notebook {
			continue
		}
		switch _, present := at(t.Cell); {
		case present && t.Hidden == Deleted:
			s.edit(t, func(t *Turn) { t.Hidden, t.HiddenAt = "", 0 })
		case !present && t.Hidden == "":
			s.Hide(Deleted, t)
		}
	}
	byPlace := ordered(s.Turns, func(t *Turn) bool { return t.Notebook == notebook && t.Hidden == "" })
	byPage := slices.SortedFunc(slices.Values(byPlace), func(a, b *Turn) int {
		positionA, _ := at(a.Cell)
		positionB, _ := at(b.Cell)
		return cmp.Or(cmp.Compare(positionA, positionB), cmp.Compare(a.Number, b.Number))
	})
	for i, t := range byPage {
		if place := byPlace[i].Place; t.Place != place {
			s.edit(t, func(t *Turn) { t.Place = place })
		}
	}
}

// vacatedBy returns the place of a replaced turn of a cell if no other turn has taken it, or else 0.
func (s *Session) vacatedBy(notebook, cell string) int {
	if notebook == "" {
		return 0
	}
	for _, old := range slices.Backward(s.Turns) {
		if old.Hidden != Replaced || old.Notebook != notebook || old.Cell != cell {
			continue
		}
		if slices.ContainsFunc(s.Turns, func(t *Turn) bool { return t.Place == old.Place && t.Hidden != Replaced }) {
			break
		}
		return old.Place
	}
	return 0
}
