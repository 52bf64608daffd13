package agent

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Context is what an agent works with during a call. Its key-value state and its bus last as long
// as the runner; its cancellation and its interrupt flag belong to the one call.
// It is safe for concurrent use.
type Context struct {
	context.Context
	ExecutionID string
	// SessionID names the session of the call, if it has one.
	SessionID string

	state       *values
	bus         *bus
	interrupted *atomic.Bool
}

type values struct {
	mu     sync.RWMutex
	byKey  map[string]any
	parent *values
}

// WithSessionID makes id the SessionID of the calls that run under ctx.
func WithSessionID(ctx context.Context, id string) context.Context {
	return withScope(ctx, func(s *scope) { s.sessionID = id })
}

// NewContext returns a context with empty state and a bus of its own.
func NewContext(ctx context.Context, executionID string) *Context {
	base := Context{ExecutionID: executionID, state: &values{}, bus: &bus{}}
	return base.forCall(ctx)
}

func (c *Context) forCall(ctx context.Context) *Context {
	call := c.With(ctx)
	call.interrupted = new(atomic.Bool)
	if id := scopeOf(ctx).sessionID; id != "" {
		call.SessionID = id
	}
	return call
}

// With returns a copy of c that wraps ctx, which is usually derived from c.
func (c *Context) With(ctx context.Context) *Context {
	view := *c
	view.Context = ctx
	return &view
}

// Child returns a context for a part of the work. It starts with empty state, and shares the
// session, the bus and the interrupt flag.
func (c *Context) Child(executionID string) *Context {
	child := *c
	child.ExecutionID = executionID
	child.state = &values{parent: c.state}
	return &child
}

// Set stores a value in this context.
func (c *Context) Set(key string, value any) {
	c.state.mu.Lock()
	defer c.state.mu.Unlock()
	if c.state.byKey == nil {
		c.state.byKey = map[string]any{}
	}
	c.state.byKey[key] = value
}

// Remove deletes a value from this context.
func (c *Context) Remove(key string) {
	c.state.mu.Lock()
	defer c.state.mu.Unlock()
	delete(c.state.byKey, key)
}

// Keys returns the keys of this context, sorted.
func (c *Context) Keys() []string {
	c.state.mu.RLock()
	defer c.state.mu.RUnlock()
	return slices.Sorted(maps.Keys(c.state.byKey))
}

// Get returns the value that c itself holds under key, if there is one of type T.
func Get[T any](c *Context, key string) (T, bool) { return lookUp[T](c.state, key) }

// Find is like [Get], but also looks in the parents of c, nearest first.
func Find[T any](c *Context, key string) (value T, ok bool) {
	for state := c.state; state != nil && !ok; state = state.parent {
		value, ok = lookUp[T](state, key)
	}
	return value, ok
}

func lookUp[T any](state *values, key string) (T, bool) {
	state.mu.RLock()
	defer state.mu.RUnlock()
	value, ok := state.byKey[key].(T)
	return value, ok
}

// Interrupted reports whether the call has been asked to stop.
func (c *Context) Interrupted() bool { return c.interrupted.Load() || c.Err() != nil }

// TriggerInterrupt sets the flag that Interrupted reports. It cancels nothing.
func (c *Context) TriggerInterrupt() { c.interrupted.Store(true) }

// ClearInterrupt clears the flag that TriggerInterrupt sets.
func (c *Context) ClearInterrupt() { c.interrupted.Store(false) }
