package kernel

import (
	"slices"

	"mofa/kernel/notebook"
	"mofa/kernel/spec"
)

// revisions are the changes that a notebook's cells have made to one agent. Like a turn, each applies to the
// cells below its own, so a second Run All gets the same agent as the first.
type revisions struct {
	// first is the definition before any cell, or nil if there was none.
	first *spec.Agent
	steps []revision
	// applied are the cells whose steps make up current. If the agent no longer has the definition current,
	// it was redefined outside the notebook and is no longer tracked.
	applied []string
	current *spec.Agent
}

// revision is a cell's new definition, or its edit of the one before.
type revision struct {
	cell       string
	definition *spec.Agent
	edit       Edit
}

// noteRevision records that the caller's cell has turned an agent's definition, which may be nil,
// into another.
func (c *Caller) noteRevision(before, after *spec.Agent, step revision) {
	step.cell = c.cellID()
	if step.cell == "" {
		return
	}
	c.revising.Lock()
	defer c.revising.Unlock()
	r := c.revisions[after.ID]
	if r == nil || r.current != before {
		r = &revisions{first: before}
		c.revisions[after.ID] = r
	}
	if step.definition != nil {
		r.steps = slices.DeleteFunc(r.steps, func(old revision) bool { return !c.notebook.Holds(old.cell) })
	}
	// Insert the step before those of the cells below. The order matters, since it is all that places a
	// deleted cell's step.
	var above, below []revision
	for _, old := range r.steps {
		if c.notebook.IsBelow(old.cell, step.cell) {
			below = append(below, old)
		} else {
			above = append(above, old)
		}
	}
	r.steps, r.applied, r.current = slices.Concat(above, []revision{step}, below), append(r.applied, step.cell), after
	c.notebook.NoteChoice(step.cell)
}

// followPage gives each agent the definition that the cells above the caller's have given it.
func (k *Kernel) followPage(c *Caller) {
	c.revising.Lock()
	defer c.revising.Unlock()
	for id, r := range c.revisions {
		runner := k.agents.Get(id)
		if runner == nil || Definition(runner) != r.current {
			delete(c.revisions, id)
			continue
		}
		r.steps = slices.DeleteFunc(r.steps, func(step revision) bool { return step.cell == c.cellID() })
		steps := notebook.InForce(c.notebook, c.cellID(), r.steps, func(step revision) string { return step.cell })
		if slices.EqualFunc(steps, r.applied, func(step revision, cell string) bool { return step.cell == cell }) {
			continue
		}
		definition, applied := r.first, []string{}
		for _, step := range steps {
			applied = append(applied, step.cell)
			if step.definition != nil {
				definition = step.definition
			} else if definition != nil {
				definition = k.apply(c, definition, step.edit)
			}
		}
		if definition != nil && k.check(c, definition) == nil {
			runner.Agent().(*defined).redefine(definition)
			r.applied, r.current = applied, definition
		}
	}
}
