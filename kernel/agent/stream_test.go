package agent_test

import (
	"context"
	"sync"
	"testing"

	"mofa/kernel/agent"
)

// emitAside emits from a goroutine that recovers nothing, and then waits to be cancelled.
func emitAside(ctx context.Context) error {
	var emitting sync.WaitGroup
	emitting.Go(func() { agent.Emit(ctx, agent.Info("hello")) })
	emitting.Wait()
	<-ctx.Done()
	return ctx.Err()
}

func TestAPanicInAListenerFailsTheStream(t *testing.T) {
	var last error
	for _, err := range agent.Stream(t.Context(), func(ctx context.Context) error {
		return emitAside(agent.Without(ctx, func(agent.Event) bool { panic("in a filter") }))
	}) {
		last = err
	}
	if last == nil || last.Error() != "panic: in a filter" {
		t.Errorf("got %v", last)
	}
}

func TestAPanicInTheLoopResumesOnItsGoroutine(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "in the body" {
			t.Errorf("recovered %v", cause)
		}
	}()
	for range agent.Stream(t.Context(), emitAside) {
		panic("in the body")
	}
}
