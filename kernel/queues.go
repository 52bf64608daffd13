package kernel

import (
	"context"
	"sync"

	"mofa/kernel/agent"
	"mofa/kernel/session"
)

// queues let one turn at a time run in each session.
type queues struct {
	mu      sync.Mutex
	running map[place]chan struct{} // closed when the turn ends
}

// place is a session in a store. As a context key it marks the work below that session's turn.
type place struct {
	store session.Store
	key   session.Key
}

// join waits until the session is free, and takes it until leave is called.
func (q *queues) join(ctx context.Context, at place) (inside context.Context, leave func(), err error) {
	for {
		q.mu.Lock()
		ended, busy := q.running[at]
		if !busy {
			ended = make(chan struct{})
			if q.running == nil {
				q.running = map[place]chan struct{}{}
			}
			q.running[at] = ended
		}
		q.mu.Unlock()
		switch {
		case !busy:
			return context.WithValue(ctx, at, ended), func() {
				q.mu.Lock()
				defer q.mu.Unlock()
				delete(q.running, at)
				close(ended)
			}, nil
		case ctx.Value(at) == any(ended):
			return nil, nil, agent.SessionError.Errorf("session %s is in the middle of the turn that made this call; use ask, or another session", at.key.Name)
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, nil, agent.ErrInterrupted
		}
	}
}
