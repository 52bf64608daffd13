package session

import (
	"encoding/json"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
)

// Scope says whose data is meant. Nothing of one scope can be reached from another.
type Scope struct{ Tenant, User string }

// Key names a session.
type Key struct {
	Scope
	Name string
}

// Store keeps sessions. It is safe for concurrent use, by several processes too, and what it has
// accepted is durable. Its errors are SessionErrors.
type Store interface {
	// Load returns a session, or nil if there is none.
	Load(key Key) (*Session, error)
	// Update runs change on the latest state of a session, which it creates if need be. It stores
	// the result and the recordings in one transaction, unless change fails.
	Update(key Key, change func(*Session) error, recordings ...Recording) error
	// Erase destroys a session's turns and recordings, and the session itself unless keep is set.
	// It reports whether there was one.
	Erase(key Key, keep bool) (bool, error)
	// EraseTenant destroys all that a tenant has.
	EraseTenant(tenant string) error

	// List returns the sessions that changed last, newest first: all of them if limit is 0.
	List(scope Scope, limit int) ([]Summary, error)
	// LastInTerminal returns the name of the session that a terminal used last, or "".
	LastInTerminal(scope Scope) (string, error)
	// Search returns the newest turns that hold every word of any typed text.
	Search(scope Scope, text string, limit int) ([]Hit, error)
	// NotebooksOf returns the notebooks in which any of these cells has made a turn, latest first.
	NotebooksOf(scope Scope, cells []string) ([]string, error)

	// Record adds recordings to a session, which it creates if need be.
	Record(key Key, recordings ...Recording) error
	// Recorded returns the newest recording that matches, or nil.
	Recorded(scope Scope, match Match) (*Recording, error)
	// Recordings returns those of a session, oldest first.
	Recordings(key Key) ([]Recording, error)
	// Usage sums the recordings of a session, or of all sessions if the key has no name.
	Usage(key Key) ([]Spending, error)

	// Fact returns a small value that was set under a name, or "".
	Fact(scope Scope, name string) (string, error)
	SetFact(scope Scope, name, value string) error

	Close() error
}

// Summary is a session in a listing.
type Summary struct {
	Name    string
	Updated time.Time
	Turns   int
	// Model is that of the last turn, and Title the start of the first.
	Model, Title string
}

// Hit is a turn that a search found.
type Hit struct {
	Session string
	Turn    *Turn
}

// Match identifies a recording.
type Match struct {
	// Request is the hash of what was asked, or empty for an answer that is not to be replayed.
	Request string
	// Slot tells deliberate repeats of a request apart. [AnySlot] matches them all.
	Slot           int
	Model, BaseURL string
}

// AnySlot matches a recording whatever its slot.
const AnySlot = -1

// Recording is an answer that can stand in for asking again.
type Recording struct {
	Match
	// Answer is an [llm.Reply], or the result of a table row, which has no Model.
	Answer json.RawMessage
	// Default says that the user had not named the model.
	Default bool
	// Paid is zero for an answer that was itself replayed.
	Paid agent.Usage
	// Cost is in US dollars, when the provider stated it.
	Cost     *float64
	Replayed bool
	Time     time.Time
	// Session is filled in by [Store.Recorded].
	Session string
}

// Spending is what a session has paid for one model.
type Spending struct {
	Session  string
	Model    llm.Info
	Requests int
	Usage    agent.Usage
	// Cost is nil where the provider stated none. Such requests are summed apart from the others.
	Cost *float64
}

// Add counts more in s.
func (s *Spending) Add(more Spending) {
	s.Requests += more.Requests
	s.Usage.Add(more.Usage)
	s.Cost = SumCosts(s.Cost, more.Cost)
}

// SumCosts adds two costs. The sum is unknown, which is nil, if either is.
func SumCosts(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
