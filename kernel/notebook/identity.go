package notebook

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/uuid"

	"mofa/kernel/llm"
	"mofa/kernel/session"
)

// record is what the store keeps of a notebook. A notebook is known by its cells, not its name.
type record struct {
	// ID is empty until a cell has made a turn.
	ID   string `json:"id"`
	Path string `json:"path"`
	Home string `json:"home"`
	// Sessions are those in which its cells have made turns.
	Sessions []string `json:"sessions"`
	// Cells holds a hash of the source of each cell that has made a turn.
	Cells map[string]string `json:"cells"`
	Picks picks             `json:"picks"`
	// Forks maps the sessions of the notebook that this one was copied from to its own.
	Forks map[string]string `json:"forks,omitempty"`
}

func factName(id string) string { return "notebook:" + id }

// describes reports whether any of the cells is one of the record's. Programs give cells short ids
// such as "cell-1", so those count only with the same source.
func (r *record) describes(cells []Cell) bool {
	const randomIDLength = 32
	return slices.ContainsFunc(cells, func(cell Cell) bool {
		hash, known := r.Cells[cell.ID]
		return known && (len(cell.ID) >= randomIDLength || hash == llm.Hash(cell.Source))
	})
}

// recognise loads the notebook's record from the store, even if the file has been renamed. If the notebook is
// a copy of another, it forks that one's record.
func (n *Notebook) recognise(store session.Store, scope session.Scope, running Cell) error {
	cells := append(slices.Clip(n.page.saved), running)
	known, err := recordsOf(store, scope, cells)
	if err != nil || len(known) == 0 {
		return err
	}
	own := slices.IndexFunc(known, func(r record) bool { return r.Path == n.page.path })
	if own < 0 {
		own = slices.IndexFunc(known, func(r record) bool {
			there, _ := readSaved(r.Path)
			return !r.describes(there)
		})
	}
	found := known[max(own, 0)]
	if own < 0 {
		found, err = n.fork(store, scope, found)
		if err != nil {
			return err
		}
	}
	chosen := n.Picks
	n.record = found
	for cell, name := range chosen.ByCell {
		n.Picks.pick(cell, name)
	}
	n.Picks.latest = chosen.latest
	return nil
}

func recordsOf(store session.Store, scope session.Scope, cells []Cell) (records []record, err error) {
	ids := make([]string, len(cells))
	for i, cell := range cells {
		ids[i] = cell.ID
	}
	notebooks, err := store.NotebooksOf(scope, ids)
	if err != nil {
		return nil, err
	}
	for _, id := range notebooks {
		encoded, err := store.Fact(scope, factName(id))
		if err != nil {
			return nil, err
		}
		if r := (record{}); json.Unmarshal([]byte(encoded), &r) == nil && r.describes(cells) {
			records = append(records, r)
		}
	}
	return records, nil
}

// fork gives a copy of a notebook its own copies of the original's sessions.
func (n *Notebook) fork(store session.Store, scope session.Scope, original record) (record, error) {
	copied := original
	copied.ID, copied.Home, copied.Sessions = uuid.NewString(), n.Home, nil
	copied.Forks = map[string]string{original.Home: n.Home}
	for _, name := range original.Sessions {
		fork := cmp.Or(copied.Forks[name], name+"-copy-"+copied.ID[:6])
		copied.Forks[name], copied.Sessions = fork, append(copied.Sessions, fork)
		source, err := store.Load(session.Key{Scope: scope, Name: name})
		if err != nil {
			return copied, err
		} else if source == nil {
			continue
		}
		err = store.Update(session.Key{Scope: scope, Name: fork}, func(s *session.Session) error {
			maps.Copy(s.Meta, source.Meta)
			for _, t := range source.Turns {
				turn := *t
				if turn.Notebook == original.ID {
					turn.Notebook = copied.ID
				}
				s.Turns = append(s.Turns, &turn)
			}
			return nil
		})
		if err != nil {
			return copied, err
		}
	}
	for name, between := range original.Forks { // the original is itself a copy
		copied.Forks[name] = cmp.Or(copied.Forks[between], between)
	}
	return copied, nil
}
