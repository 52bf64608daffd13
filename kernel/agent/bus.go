package agent

import (
	"slices"
	"sync"
	"time"
)

// Signal is a notification on a context's event bus. Signals are for other code, whereas an [Event] is for
// the user.
type Signal struct {
	Type   string    `json:"type"`
	Data   any       `json:"data"`
	Source string    `json:"source"`
	Time   time.Time `json:"time"`
}

// The types of the signals that a runner publishes around each call.
const (
	ExecutionStarted   = "execution_started"
	ExecutionCompleted = "execution_completed"
	ExecutionFailed    = "execution_failed"
)

// maxBacklog is how many unread signals a subscriber may have.
const maxBacklog = 1024

type bus struct {
	mu          sync.Mutex
	subscribers []subscriber
}

type subscriber struct {
	signalType string
	inbox      chan Signal
}

// Subscribe returns the signals of one type, or of all for "*", from now until cancel closes the channel.
func (c *Context) Subscribe(signalType string) (signals <-chan Signal, cancel func()) {
	b, me := c.bus, subscriber{signalType, make(chan Signal, maxBacklog)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers = append(b.subscribers, me)
	return me.inbox, sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.subscribers = slices.DeleteFunc(b.subscribers, func(s subscriber) bool { return s == me })
		close(me.inbox)
	})
}

// Publish sends a signal to its subscribers. It never waits: a subscriber that is 1,024 signals
// behind misses this one, and Publish returns an error that says so.
func (c *Context) Publish(signalType string, data any) (err error) {
	signal := Signal{Type: signalType, Data: data, Source: c.ExecutionID, Time: time.Now()}
	c.bus.mu.Lock()
	defer c.bus.mu.Unlock()
	for _, s := range c.bus.subscribers {
		if s.signalType != signalType && s.signalType != "*" {
			continue
		}
		select {
		case s.inbox <- signal:
		default:
			err = RuntimeError.Errorf("a subscriber has %d unread events and missed %q; read them, or cancel it",
				maxBacklog, signalType)
		}
	}
	return err
}
