package agent

import (
	"context"
	"errors"
	"sync/atomic"
)

// Interrupter is an agent that decides for itself how to stop. On a first Stop its Interrupt is
// called, from another goroutine, and its call goes on. A second Stop cancels the call.
// The call of any other agent is cancelled by the first.
type Interrupter interface {
	Interrupt() (InterruptResult, error)
}

// InterruptResult is an agent's answer to an interrupt. The zero value acknowledges it.
type InterruptResult struct {
	Reaction Reaction
	// Partial is the work done so far. It is used if the call returns an empty output.
	Partial Output
}

// Reaction says what an agent does about an interrupt.
type Reaction int

// The reactions to an interrupt.
const (
	// Acknowledged means that the agent will stop soon.
	Acknowledged Reaction = iota
	// Suspended means that it will stop soon, and stay paused until it is resumed.
	Suspended
	// Stopped means that it has stopped, so its call is cancelled.
	Stopped
	// Terminated means that it has given the task up, so its call is cancelled.
	Terminated
	// Ignored means that it carries on, and its answer counts.
	Ignored
)

// WithStop returns a context for one piece of work, and a function to call when the user presses Stop. The
// first call cancels the context. The second abandons an agent that is still running. Call release when the
// work has ended.
func WithStop(parent context.Context) (ctx context.Context, stop, release func()) {
	abort, cancelAbort := context.WithCancelCause(parent)
	ctx, cancel := context.WithCancel(withScope(abort, func(s *scope) { s.abort = abort }))
	var pressed atomic.Bool
	return ctx, func() {
		cancel()
		if pressed.Swap(true) {
			cancelAbort(errSecondStop)
		}
	}, func() { cancelAbort(nil) }
}

var errSecondStop = errors.New("stopped twice")

// StoppedTwice reports whether the user has pressed Stop twice for the work under ctx.
func StoppedTwice(ctx context.Context) bool {
	abort := scopeOf(ctx).abort
	return abort != nil && errors.Is(context.Cause(abort), errSecondStop)
}

// Aborted returns a channel that is closed when the work under ctx is abandoned:
// at the second Stop, or when ctx ends if it has no Stop.
func Aborted(ctx context.Context) <-chan struct{} {
	if abort := scopeOf(ctx).abort; abort != nil {
		return abort.Done()
	}
	return ctx.Done()
}
