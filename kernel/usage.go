package kernel

import (
	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
)

// Usage returns what a session has paid for each model, or with all, what every session has.
// A cost is nil where it is unknown, in part or whole. With merged, the sessions are summed.
func (k *Kernel) Usage(c *Caller, name string, all, merged bool) (rows []session.Spending, err error) {
	key := c.key(name)
	if all {
		key.Name = ""
	}
	store, err := k.store(c)
	if err != nil {
		return nil, err
	}
	parts, err := store.Usage(key)
	index := map[[2]string]int{}
	for _, part := range parts {
		if part.Cost == nil {
			part.Cost = k.price(part.Model, part.Usage)
			part.Estimated = part.Cost != nil
		}
		if merged {
			part.Session = ""
		}
		group := [2]string{part.Session, part.Model.Name}
		i, seen := index[group]
		if !seen {
			index[group], rows = len(rows), append(rows, part)
			continue
		}
		rows[i].Add(part)
	}
	return rows, err
}

// price returns what some usage costs today, or nil if that is unknown.
func (k *Kernel) price(model llm.Info, usage agent.Usage) *float64 {
	if dollars, known := k.config.Models.Price(model, usage); known {
		return &dollars
	}
	return nil
}
