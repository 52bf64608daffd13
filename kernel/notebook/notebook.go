// Package notebook keeps a notebook's sessions consistent with its cells, by one rule: a cell sees the turns
// of the cells above it.
package notebook

import (
	"cmp"
	"slices"
	"sync"

	"github.com/google/uuid"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
)

// StoreRef is where a notebook's sessions are.
type StoreRef struct {
	// Store opens the store. It is not called for a notebook that has no need of it.
	Store func() (session.Store, error)
	Scope session.Scope
}

// Current names the session and the agent in use. An empty name means the default.
type Current struct{ Session, Agent string }

// Notebook follows one notebook through a kernel's life. It is safe for concurrent use.
type Notebook struct {
	// storing is held whenever the notebook and its store are both locked. They are locked in either order,
	// which could otherwise deadlock.
	storing sync.Mutex

	mu sync.Mutex
	record
	stored string // the record as the store has it
	page   *page
	agents picks
	// replaced holds the turns that the running cell made when it last ran.
	replaced []*session.Turn
}

// New returns the notebook that is saved at path, which may be empty. Its default session is home, unless the
// store already has one for it.
func New(path, home string) *Notebook {
	return &Notebook{record: record{Home: home, Cells: map[string]string{}}, page: newPage(path)}
}

// Enter prepares for a cell's run. It hides the turns of its last run and those of deleted cells,
// and sets current to what the cells above have chosen.
func (n *Notebook) Enter(stores StoreRef, cell Cell, deleted []string, current *Current) error {
	defer n.lockForStore()()
	changed := n.page.enter(cell.ID, deleted, func(id string) bool {
		return n.Cells[id] != "" || n.Picks.ByCell[id] != "" || n.agents.ByCell[id] != ""
	})
	if n.ID == "" && n.page.path != "" {
		// A store that cannot be opened must not keep %env from naming another. A turn reports it.
		if store, err := stores.Store(); err == nil {
			if err := n.recognise(store, stores.Scope, cell); err != nil {
				return err
			}
		}
		changed = true
	}
	n.Picks.enter(n.page, cell.ID, &current.Session)
	n.agents.enter(n.page, cell.ID, &current.Agent)
	n.replaced = nil
	if n.ID == "" || !changed && n.Cells[cell.ID] == "" {
		return nil
	}
	store, err := stores.Store()
	if err != nil {
		return err
	}
	for _, name := range n.Sessions {
		key := session.Key{Scope: stores.Scope, Name: name}
		if found, err := store.Load(key); err != nil {
			return err
		} else if found == nil {
			continue
		}
		err := store.Update(key, func(s *session.Session) error {
			s.Arrange(n.ID, n.page.at)
			old := slices.DeleteFunc(s.Visible(), func(t *session.Turn) bool { return !n.owns(t) || t.Cell != cell.ID })
			s.Hide(session.Replaced, old...)
			n.replaced = append(n.replaced, old...)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Leave stores what a cell's run has changed about the notebook.
func (n *Notebook) Leave(stores StoreRef) error {
	defer n.lockForStore()()
	return n.save(stores)
}

func (n *Notebook) lockForStore() (unlock func()) {
	n.storing.Lock()
	n.mu.Lock()
	return func() {
		n.mu.Unlock()
		n.storing.Unlock()
	}
}

// View returns how sessions look from a cell, or for "" from outside the notebook.
// current names the session in use.
func (n *Notebook) View(cell string, current func() string) session.View {
	return view{n, cell, current}
}

type view struct {
	*Notebook
	cell    string
	current func() string
}

func (v view) Resolve(name string) string {
	if name == "" {
		return v.current()
	}
	return v.Session(name)
}

func (v view) Seen(visible []*session.Turn) []*session.Turn {
	if v.cell == "" {
		return visible
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.above(visible, v.cell)
}

func (v view) Exclusively(update func() error) error {
	v.storing.Lock()
	defer v.storing.Unlock()
	return update()
}

// Claim notes that a cell is about to add a turn to a session.
func (n *Notebook) Claim(stores StoreRef, cell Cell, sessionName string) error {
	defer n.lockForStore()()
	if n.ID == "" {
		n.ID = uuid.NewString()
	}
	if !slices.Contains(n.Sessions, sessionName) {
		n.Sessions = append(n.Sessions, sessionName)
	}
	n.Cells[cell.ID] = llm.Hash(cell.Source)
	n.page.noteTurn()
	return n.save(stores)
}

// Add adds the turn of a cell that has claimed the session, at the cell's place. If the turn edits
// an earlier prompt, Add returns how many turns below were answered from the old one.
func (n *Notebook) Add(s *session.Session, cell string, turn session.Turn) (stale int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	turn.Notebook, turn.Cell = n.ID, cell
	s.Add(turn)
	s.Arrange(n.ID, n.page.at)
	samePrompt := func(old *session.Turn) bool { return old.Prompt() == turn.Prompt() }
	if len(n.replaced) == 0 || slices.ContainsFunc(n.replaced, samePrompt) {
		return 0
	}
	n.replaced = nil
	visible := s.Visible()
	return len(visible) - len(n.above(visible, cell))
}

// above returns the turns that a cell sees: all but those of the cells below it.
func (n *Notebook) above(turns []*session.Turn, cell string) []*session.Turn {
	here, _ := n.page.at(cell)
	return slices.DeleteFunc(slices.Clone(turns), func(t *session.Turn) bool {
		position, _ := n.page.at(t.Cell)
		return n.owns(t) && position > here
	})
}

// Holds reports whether a cell is on the page.
func (n *Notebook) Holds(cell string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	_, present := n.page.at(cell)
	return present
}

// Owns reports whether one of the notebook's cells made a turn.
func (n *Notebook) Owns(t *session.Turn) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.owns(t)
}

func (n *Notebook) owns(t *session.Turn) bool { return n.ID != "" && t.Notebook == n.ID }

// Session returns the session that a name means here. The empty name is the notebook's own
// session, and in a copy of a notebook the original's sessions mean their forks.
func (n *Notebook) Session(name string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return cmp.Or(n.Forks[name], name, n.Home)
}

// PickSession notes that a cell, which may be "", has chosen a session.
func (n *Notebook) PickSession(cell, name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.Picks.pick(cell, name)
	n.page.noteChoice(cell)
}

// PickAgent notes that a cell, which may be "", has chosen an agent.
func (n *Notebook) PickAgent(cell, name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.agents.pick(cell, name)
	n.page.noteChoice(cell)
}

// EarlierSession returns the session that the running cell chose when it last ran, or "".
func (n *Notebook) EarlierSession() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.Picks.earlier
}

func (n *Notebook) save(stores StoreRef) error {
	if n.ID == "" || n.page.path == "" {
		return nil
	}
	n.Path = n.page.path
	encoded := string(agent.Encode(n.record))
	if encoded == n.stored {
		return nil
	}
	store, err := stores.Store()
	if err == nil {
		err = store.SetFact(stores.Scope, factName(n.ID), encoded)
	}
	if err == nil {
		n.stored = encoded
	}
	return err
}

// UsedSessions returns the sessions in which the notebook's cells have made turns, or that they have chosen.
func (n *Notebook) UsedSessions() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	names := append(slices.Clone(n.Sessions), n.Home)
	for _, name := range n.Picks.ByCell {
		names = append(names, cmp.Or(n.Forks[name], name))
	}
	return names
}
