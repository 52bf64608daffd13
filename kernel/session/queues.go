package session

import (
	"context"
	"errors"
	"sync"

	"mofa/kernel/agent"
)

// queues let one turn at a time run in each session, in order of arrival.
type queues struct {
	mu    sync.Mutex
	inUse map[place]*sessionQueue
}

type sessionQueue struct {
	agent.Queue
	users int // the holder and the waiters
}

// place is a session in a store.
type place struct {
	store Store
	key   Key
}

// join waits for the turns that came before, and holds the session until leave is called.
// It fails at once if one of those turns is itself waiting for the caller.
func (q *queues) join(ctx context.Context, at place) (inside context.Context, leave func(), err error) {
	queue := q.acquire(at)
	inside, leaveQueue, err := queue.Join(ctx)
	if err == nil {
		return inside, func() {
			leaveQueue()
			q.release(at, queue)
		}, nil
	}
	q.release(at, queue)
	const busy = "session %s is in the middle of %s; use ask, or another session"
	switch {
	case errors.Is(err, agent.ErrReentered):
		err = agent.SessionError.Errorf(busy, at.key.Name, "the turn that made this call")
	case errors.Is(err, agent.ErrDeadlock):
		err = agent.SessionError.Errorf(busy, at.key.Name, "a turn that is waiting for this one, so neither could end")
	}
	return nil, nil, err
}

func (q *queues) acquire(at place) *sessionQueue {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.inUse == nil {
		q.inUse = map[place]*sessionQueue{}
	}
	if q.inUse[at] == nil {
		q.inUse[at] = &sessionQueue{}
	}
	q.inUse[at].users++
	return q.inUse[at]
}

func (q *queues) release(at place, queue *sessionQueue) {
	q.mu.Lock()
	defer q.mu.Unlock()
	queue.users--
	if queue.users == 0 {
		delete(q.inUse, at)
	}
}
