package kernel

import (
	"cmp"
	"sync"

	"mofa/kernel/notebook"
	"mofa/kernel/session"
)

// Cell is one run of a cell. Its ID is empty where the front end sends none, and then its turns
// are simply appended.
type Cell struct {
	notebook.Cell
	// Deleted holds the cells that the front end says were deleted since its last request.
	Deleted []string

	mu sync.Mutex
	// entered says that a part of this run has begun.
	entered bool
	// asked counts each request that this run has made.
	asked map[string]int
}

// RunCell runs the work of the caller's cell, in place of that cell's last run.
// Further work for the same [Cell] continues the run.
func (k *Kernel) RunCell(c *Caller, work func() error) error {
	if c.cellID() == "" {
		return work()
	}
	if !c.Cell.enter() {
		return cmp.Or(work(), c.notebook.Leave(k.shelf(c)))
	}
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if err := c.notebook.Enter(k.shelf(c), c.Cell.Cell, c.Cell.Deleted, &current); err != nil {
		return err
	}
	k.followPage(c)
	c.slots.Begin(c.Cell.ID, c.notebook.Holds)
	c.mu.Lock()
	c.current = current
	c.mu.Unlock()
	return cmp.Or(work(), c.notebook.Leave(k.shelf(c)))
}

// enter reports whether the run begins now.
func (cell *Cell) enter() (first bool) {
	cell.mu.Lock()
	defer cell.mu.Unlock()
	first, cell.entered = !cell.entered, true
	return first
}

func (c *Caller) cellID() string {
	if c.Cell == nil {
		return ""
	}
	return c.Cell.ID
}

func (k *Kernel) shelf(c *Caller) notebook.Shelf {
	return notebook.Shelf{Scope: c.scope(), Store: func() (session.Store, error) { return k.store(c) }}
}

// seen returns the turns of a session that are not hidden from the caller. s may be nil.
func (c *Caller) seen(s *session.Session) []*session.Turn {
	if s == nil {
		return nil
	}
	if cell := c.cellID(); cell != "" {
		return c.notebook.Seen(s.Visible(), cell)
	}
	return s.Visible()
}

// count returns how often the run has made a request before this time.
func (cell *Cell) count(request string) int {
	cell.mu.Lock()
	defer cell.mu.Unlock()
	if cell.asked == nil {
		cell.asked = map[string]int{}
	}
	cell.asked[request]++
	return cell.asked[request] - 1
}
