package kernel

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/uuid"

	"mofa/kernel/agent"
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

	masking *masking
}

// Seat is what lasts from one request of a notebook, a REPL or a script to the next.
type Seat struct {
	// Terminal marks the seat's sessions as ones that `mofa -c` may continue.
	Terminal bool
	// OneShot says that the seat has no session of its own to record requests under.
	OneShot bool
	// FirstAgent is the agent that the seat starts with, in place of [DefaultAgent].
	FirstAgent string

	id, path string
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
	// confided names the variables that the user has typed as secrets, and recorded the sessions in
	// which cells have recorded answers.
	confided, recorded []string
	// namedModel says that a cell has set MOFA_MODEL by name.
	namedModel bool
	// fileAgents are the agents that prompts have named by their files, by path.
	fileAgents map[string]*agent.Runner
}

// NewSeat returns a seat with the default agent and a session of its own.
// notebookPath is the saved file of the notebook that the seat serves, if the front end knows one.
func NewSeat(notebookPath string) *Seat {
	stem, isNotebook := strings.CutSuffix(filepath.Base(notebookPath), ".ipynb")
	if !isNotebook {
		stem, notebookPath = unnamed, ""
	}
	return &Seat{
		id: uuid.NewString(), path: notebookPath, policy: tool.NewPolicy(), notebook: notebook.New(notebookPath, newName(stem)), revisions: map[string]*revisions{},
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

// place tells the caller's work from that of others in its folder, in a way that outlasts a kernel:
// by the session that it has named, or else by its notebook.
func (s *Seat) place(sessionName string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(sessionName, s.current.Session, s.path)
}

// SetEnv sets variables for the caller's seat. The process's own environment never changes.
func (k *Kernel) SetEnv(c *Caller, vars env.Vars) {
	k.Secrets(c).AddFrom(vars)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.env = c.env.With(maps.Clone(vars))
	if _, set := vars["MOFA_MODEL"]; set {
		c.namedModel = false
	}
}

// SetVar sets one variable that the user has written in a cell.
func (k *Kernel) SetVar(c *Caller, name, value string) {
	k.SetEnv(c, env.Vars{name: value})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.namedModel = c.namedModel || name == "MOFA_MODEL" && value != ""
}

// SetSecret sets a variable whose value is secret, whatever its name and its look.
func (k *Kernel) SetSecret(c *Caller, name, value string) {
	k.Secrets(c).AddPassword(name, value)
	k.SetEnv(c, env.Vars{name: value})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.confided = append(c.confided, name)
}

// namesDefault reports whether a cell has chosen the default model, which a recording must then match.
func (s *Seat) namesDefault() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.namedModel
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
	m := k.masking(c)
	site := &tool.Site{Dir: c.Dir, Env: c.Vars(), Secrets: m.secrets, SawMask: m.modelSawMask, Policy: c.policy, Ask: c.Ask}
	return context.WithValue(tool.WithSite(ctx, site), callerKey{}, c)
}

// CallerOf returns the caller of the operation that ctx belongs to, or nil.
func CallerOf(ctx context.Context) *Caller {
	c, _ := ctx.Value(callerKey{}).(*Caller)
	return c
}
