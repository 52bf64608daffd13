package secret

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"mofa/kernel/agent"
)

// Boundaries are the three places at which one operation masks secrets: a request to a model, what is
// stored or exported, and what a front end gets. Inside those, tools and agents have the true values.
// The user is told once of each secret that is masked.
type Boundaries struct {
	Secrets *Set
	// Notify shows an event to the user.
	Notify func(agent.Event)
	// ModelSawMask says that a model has been sent, or has had replayed, a masked message.
	ModelSawMask *atomic.Bool

	mu sync.Mutex
	// told holds the names of the secrets that the user has been notified of. untold holds the others, with
	// where they were masked.
	told   map[string]bool
	untold map[string]string
}

// NewBoundaries returns boundaries that drop their notices, except inside [Boundaries.Shield].
func NewBoundaries(secrets *Set) *Boundaries {
	return &Boundaries{Secrets: secrets, Notify: func(agent.Event) {}, ModelSawMask: new(atomic.Bool)}
}

// Model returns the masker for requests. It tells the user at once, since the answer may suffer.
func (b *Boundaries) Model() Masker {
	return Masker{Set: b.Secrets, Found: func(name string) {
		b.ModelSawMask.Store(true)
		b.tell(name, "what the model was sent")
	}}
}

// Store returns the masker for what is stored or exported.
func (b *Boundaries) Store() Masker { return b.tellingLater("what was saved") }

// User returns the masker for the results that a front end gets other than as events.
func (b *Boundaries) User() Masker { return b.tellingLater("the output") }

// tellingLater returns a masker whose notices wait for the end of the operation, so that they do
// not break up its output.
func (b *Boundaries) tellingLater(where string) Masker {
	return Masker{Set: b.Secrets, Found: func(name string) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.untold == nil {
			b.untold = map[string]string{}
		}
		if b.untold[name] == "" {
			b.untold[name] = where
		}
	}}
}

func (b *Boundaries) tell(name, where string) {
	b.mu.Lock()
	told := b.told[name]
	if b.told == nil {
		b.told = map[string]bool{}
	}
	b.told[name] = true
	b.mu.Unlock()
	if !told {
		b.Notify(agent.Notice(fmt.Sprintf("The secret in %s was replaced by %s in %s.", name, Masked, where)))
	}
}

func (b *Boundaries) tellTheRest() {
	b.mu.Lock()
	untold := b.untold
	b.untold = nil
	b.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(untold)) {
		b.tell(name, untold[name])
	}
}

// Shield runs the operation's work, and masks its events and its error.
func (b *Boundaries) Shield(ctx context.Context, work func(context.Context) error) error {
	events := &Events{Masker: b.User(), Show: agent.Listener(ctx)}
	b.Notify = events.Add
	settle := func() {
		events.Flush()
		b.tellTheRest()
	}
	defer settle()
	err := work(agent.WithListener(ctx, func(event agent.Event) {
		if _, done := event.(agent.Done); done {
			settle()
		}
		events.Add(event)
	}))
	if exception, ok := errors.AsType[*agent.Exception](err); ok {
		*exception = Value(events.Masker, *exception)
	}
	if err == nil || !b.Secrets.Holds(err.Error()) {
		return err
	}
	return &agent.Error{Kind: agent.KindOf(err), Message: events.Text(err.Error()), Cause: err}
}
