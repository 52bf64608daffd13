package kernel

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/uuid"

	"mofa/kernel/env"
	"mofa/kernel/notebook"
	"mofa/kernel/replay"
	"mofa/kernel/session"
	"mofa/kernel/tool"
)

// Caller is who asks for an operation, and from where. A front end makes one for each request.
type Caller struct {
	*Seat
	session.Scope
	// Dir anchors relative paths.
	Dir string
	// Env is overlaid by what the seat has set with %env.
	Env env.Vars
	// Ask is nil where nobody can be asked.
	Ask tool.Asker
	// Store is a folder, or a name from [InMemory]. The default is the folder in MOFA_HOME.
	Store string
	// Cell is the cell that is running. It is nil for a call from a program.
	Cell *Cell
	// Python, when set, holds the caller's variables in place of the kernel's own Python.
	Python Python
}

// Seat is what lasts from one request of a notebook, a REPL or a script to the next.
type Seat struct {
	// Terminal marks the seat's sessions as ones that `mofa -c` may continue.
	Terminal bool
	// OneShot says that the seat has no session of its own to record requests under.
	OneShot bool
	// FirstAgent is the agent that the seat starts with, in place of [DefaultAgent].
	FirstAgent string

	id       string
	policy   *tool.Policy
	notebook *notebook.Notebook
	slots    replay.Slots

	revising  sync.Mutex
	revisions map[string]*revisions // by agent

	// mu is never held while the notebook is used, since the notebook reads the seat's variables.
	mu      sync.Mutex
	current notebook.Current
	env     env.Vars
	replay  *replay.Setting // nil until the user has chosen, which leaves it to MOFA_REPLAY
}

// NewSeat returns a seat with the default agent and a session of its own.
// notebookPath is the saved file of the notebook that the seat serves, if the front end knows one.
func NewSeat(notebookPath string) *Seat {
	stem, isNotebook := strings.CutSuffix(filepath.Base(notebookPath), ".ipynb")
	if !isNotebook {
		stem, notebookPath = unnamed, ""
	}
	return &Seat{
		id: uuid.NewString(), policy: tool.NewPolicy(), notebook: notebook.New(notebookPath, newName(stem)), revisions: map[string]*revisions{},
	}
}

// unnamed starts the name of a session that the user has not named.
const unnamed = "chat"

func newName(stem string) string {
	id := uuid.NewString()
	return strings.Join(strings.Fields(stem), "-") + "-" + id[len(id)-12:]
}

// Agent returns the id of the current agent.
func (s *Seat) Agent() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.current.Agent, s.FirstAgent, DefaultAgent)
}

// Session returns the name of the current session.
func (s *Seat) Session() string {
	s.mu.Lock()
	name := s.current.Session
	s.mu.Unlock()
	return s.notebook.Session(name)
}

// Vars returns the caller's environment.
func (c *Caller) Vars() env.Vars {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Env.With(c.env)
}

// SetEnv sets variables for a seat. The process's own environment never changes.
func (k *Kernel) SetEnv(seat *Seat, vars env.Vars) {
	k.secrets.AddFrom(vars)
	seat.mu.Lock()
	defer seat.mu.Unlock()
	seat.env = seat.env.With(maps.Clone(vars))
}

// Path resolves a path as the caller would.
func (c *Caller) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.Vars()["HOME"], rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(c.Dir, path)
}

type callerKey struct{}

// enter makes the tools and agents under ctx work for a caller.
func (k *Kernel) enter(ctx context.Context, c *Caller) context.Context {
	site := &tool.Site{Dir: c.Dir, Env: c.Vars(), Secrets: &k.secrets, Policy: c.policy, Ask: c.Ask}
	return context.WithValue(tool.WithSite(ctx, site), callerKey{}, c)
}

// CallerOf returns the caller of the operation that ctx belongs to, or nil.
func CallerOf(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}
