package session

import (
	"encoding/json"
	"errors"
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

// ErrStillInLog is the error of an erasure that has succeeded, except that another program is reading
// the store, which keeps the text in its log for now.
var ErrStillInLog = errors.New("the store's log still holds the erased text")

// Store keeps sessions. It is safe for concurrent use, by several processes too, and what it has
// accepted is durable. Its errors are SessionErrors.
type Store interface {
	// Load returns a session, or nil if there is none.
	Load(key Key) (*Session, error)
	// Update runs change on the latest state of a session, which it creates if need be. It stores
	// the result and the recordings in one transaction, unless change fails.
	Update(key Key, change func(*Session) error, recordings ...Recording) error
	// Erase destroys a session's turns and recordings, and reports whether there was one. With keep,
	// the session itself stays, newly created and with that Base. See also [ErrStillInLog].
	Erase(key Key, keep *Setup) (bool, error)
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

	// Recorded returns the newest recording that matches, or nil.
	Recorded(scope Scope, match Match) (*Recording, error)
	// Recordings returns those of a session, oldest first.
	Recordings(key Key) ([]Recording, error)
	// Usage sums the recordings of a session, or of all sessions if the key has no name.
	Usage(key Key) ([]Spending, error)

	// Fact returns a small value that was set under a name, or "".
	Fact(scope Scope, name string) (string, error)
	// SetFact sets such a value, or with "" removes it.
	SetFact(scope Scope, name, value string) error

	// Suspend frees the store's descriptors and memory until it is next used.
	Suspend() error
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
	// Cost is in US dollars, at the prices of the time. It is nil if those were unknown.
	Cost     *float64
	Replayed bool
	// Failed marks a request that was refused, cut or stopped. It has no answer, and is only counted.
	Failed bool
	Time   time.Time
	// Session is filled in by [Store.Recorded].
	Session string
}

// Spending is what a session has paid for one model.
type Spending struct {
	Session string
	Model   llm.Info
	// Requests includes those that Failed.
	Requests, Failed int
	Usage            agent.Usage
	// Cost is nil where it was unknown. Such requests are summed apart from the others.
	Cost *float64
	// Estimated says that some of the cost is at today's prices, since none was stored.
	Estimated bool
}

// Add counts more in s.
func (s *Spending) Add(more Spending) {
	s.Requests += more.Requests
	s.Failed += more.Failed
	s.Estimated = s.Estimated || more.Estimated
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
