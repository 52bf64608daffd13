package agent

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
)

type listenerKey struct{}

// Emit sends an event to whoever listens to ctx, if anyone does. Any goroutine may call it.
func Emit(ctx context.Context, event Event) { Listener(ctx)(event) }

// Listener returns the function that [Emit] calls for ctx.
func Listener(ctx context.Context) func(Event) {
	if listen, ok := ctx.Value(listenerKey{}).(func(Event)); ok {
		return listen
	}
	return func(Event) {}
}

// WithListener sends the events of ctx to listen instead, which must be safe for concurrent use.
func WithListener(ctx context.Context, listen func(Event)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listen)
}

// Muted drops the events of ctx.
func Muted(ctx context.Context) context.Context { return WithListener(ctx, func(Event) {}) }

// Shown runs an agent's call, and emits its answer whole unless the call streamed it.
func Shown(ctx context.Context, call func(context.Context) (Output, error)) (Output, error) {
	listen := Listener(ctx)
	var streamed atomic.Bool
	out, err := call(WithListener(ctx, func(event Event) {
		switch event.(type) {
		case Delta, Data:
			streamed.Store(true)
		}
		listen(event)
	}))
	if !streamed.Load() {
		switch content := out.Content.(type) {
		case nil:
		case JSON, Map:
			listen(Data(content.JSON()))
		default:
			listen(Delta(content.String()))
		}
	}
	return out, err
}

// Without drops the events of ctx for which drop returns true.
func Without(ctx context.Context, drop func(Event) bool) context.Context {
	listen := Listener(ctx)
	return WithListener(ctx, func(event Event) {
		if !drop(event) {
			listen(event)
		}
	})
}

// Stream runs work and yields its events one at a time, then its error if it has one.
// Leaving the loop cancels the work, and waits for it. A panic in work becomes its error.
func Stream(ctx context.Context, work func(context.Context) error) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var mu sync.Mutex
		open := true
		err := func() (err error) {
			defer Recover(&err)
			return work(WithListener(ctx, func(event Event) {
				mu.Lock()
				defer mu.Unlock()
				if open && !yield(event, nil) {
					open = false
					cancel()
				}
			}))
		}()
		mu.Lock()
		defer mu.Unlock()
		if open && err != nil {
			yield(nil, err)
		}
		open = false // an abandoned agent may still be emitting
	}
}
