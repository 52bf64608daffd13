package calls

import "context"

// thread lets a client's plain functions take turns, so that they need no locks. A tool waits for its
// turn here, and not in Python, so that the wait is no part of its deadline.
type thread chan struct{}

func newThread() thread { return make(thread, 1) }

func (t thread) take(ctx context.Context) (leave func(), err error) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// turnKey holds, below a plain function, the thread on which that function has the turn.
type turnKey struct{}

func (t thread) inside(ctx context.Context) context.Context {
	return context.WithValue(ctx, turnKey{}, t)
}

// share gives a new async call, which starts below above, the thread of the others on its event loop.
// Those that a plain function makes share one apart, since it has the turn while it waits for them.
// The caller holds c.mu.
func (c *client) share(above context.Context, x *call) {
	if x.Loop == 0 {
		return
	}
	x.below, _ = above.Value(turnKey{}).(thread)
	for _, other := range c.calls {
		if other.Loop == x.Loop && other.below == x.below {
			x.thread = other.thread
			return
		}
	}
}

// threadFor returns the thread for a function under ctx: that of the call which has led here, or else
// the one for all that no call of the client has caused.
func (c *client) threadFor(ctx context.Context) thread {
	if x := c.origin(ctx); x != nil {
		return x.thread
	}
	return c.hello.thread
}
