package agent

import (
	"container/list"
	"context"
	"errors"
	"sync"
)

// Errors for a wait on a [Queue] that could never end.
var (
	// ErrReentered means that the call was made from inside the work that holds the queue.
	ErrReentered = errors.New("it is held by the work that made this call")
	// ErrDeadlock means that the queue's holder waits, through other queues, for the caller.
	ErrDeadlock = errors.New("its holder is waiting for the work that made this call")
)

// queueMu guards all queues and tickets, since a cycle of waits can run through any of them.
var queueMu sync.Mutex

// Queue is a lock that is granted in order of arrival, and that refuses a wait which would be a
// deadlock. It assumes that a holder waits for all work under its context. The zero value is ready.
type Queue struct {
	holder  *ticket
	waiting list.List // of *ticket
}

// A ticket is one caller's place in a queue.
type ticket struct {
	queue   *Queue
	parent  *ticket // the innermost ticket that the caller works under
	granted chan struct{}
	// awaits counts the callers under this ticket that wait in each queue.
	awaits map[*Queue]int
}

// OnQueued returns a context that calls queued whenever work under it joins a queue.
func OnQueued(ctx context.Context, queued func()) context.Context {
	return withScope(ctx, func(s *scope) { s.queued = queued })
}

// Join waits for the queue, and holds it until leave is called. The holder's work must run under
// inside. The error is [ErrInterrupted], [ErrReentered] or [ErrDeadlock].
func (q *Queue) Join(ctx context.Context) (inside context.Context, leave func(), err error) {
	t := &ticket{queue: q, parent: scopeOf(ctx).ticket, granted: make(chan struct{})}
	place, err := q.add(t)
	if err != nil {
		return nil, nil, err
	}
	if queued := scopeOf(ctx).queued; queued != nil {
		queued()
	}
	leave = func() { q.remove(t, place) }
	if place != nil {
		select {
		case <-t.granted:
		case <-ctx.Done():
			leave()
			return nil, nil, ErrInterrupted
		}
	}
	return withScope(ctx, func(s *scope) { s.ticket = t }), leave, nil
}

// add returns t's place among the waiters, or nil if it has been made the holder.
func (q *Queue) add(t *ticket) (*list.Element, error) {
	queueMu.Lock()
	defer queueMu.Unlock()
	switch {
	case q.holder == nil:
		q.holder = t
		return nil, nil
	case t.isUnder(q.holder):
		return nil, ErrReentered
	case t.parent != nil && q.waitsFor(t, map[*Queue]bool{}):
		return nil, ErrDeadlock
	}
	t.countWait(1)
	return q.waiting.PushBack(t), nil
}

// remove takes a waiter out of the queue, or passes the queue on from its holder.
func (q *Queue) remove(t *ticket, place *list.Element) {
	queueMu.Lock()
	defer queueMu.Unlock()
	switch {
	case q.holder != t:
		q.waiting.Remove(place)
		t.countWait(-1)
	case q.waiting.Len() == 0:
		q.holder = nil
	default:
		q.holder = q.waiting.Remove(q.waiting.Front()).(*ticket)
		q.holder.countWait(-1)
		close(q.holder.granted)
	}
}

// waitsFor reports whether the holder of q cannot finish before t has.
func (q *Queue) waitsFor(t *ticket, seen map[*Queue]bool) bool {
	if t.isUnder(q.holder) {
		return true
	}
	seen[q] = true
	for next := range q.holder.awaits {
		if !seen[next] && next.waitsFor(t, seen) {
			return true
		}
	}
	return false
}

func (t *ticket) isUnder(holder *ticket) bool {
	return t.parent != nil && (t.parent == holder || t.parent.isUnder(holder))
}

// countWait tells the tickets above t that it has started (1) or stopped (-1) waiting.
func (t *ticket) countWait(change int) {
	for above := t.parent; above != nil; above = above.parent {
		if above.awaits == nil {
			above.awaits = map[*Queue]int{}
		}
		above.awaits[t.queue] += change
		if above.awaits[t.queue] == 0 {
			delete(above.awaits, t.queue)
		}
	}
}
