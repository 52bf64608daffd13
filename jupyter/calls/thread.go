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

// inside returns a context for the work of a plain function, which holds its thread meanwhile.
func (c *client) inside(ctx context.Context) context.Context {
	return context.WithValue(ctx, positionKey{c}, position{c.position(ctx).call, c.threadFor(ctx)})
}

// share gives a new async call the thread of the other calls on its event loop. Calls made inside a plain
// function share a separate thread, since that function holds its own while it waits for them.
// The caller holds c.mu.
func (c *client) share(above context.Context, x *call) {
	if x.Loop == 0 {
		return
	}
	x.below = c.position(above).thread
	for _, other := range c.calls {
		if other.Loop == x.Loop && other.below == x.below {
			x.thread = other.thread
			return
		}
	}
}

// threadFor returns the thread for a function under ctx: that of the call which has led here, or else
// the client's default one.
func (c *client) threadFor(ctx context.Context) thread {
	if x := c.origin(ctx); x != nil {
		return x.thread
	}
	return c.hello.thread
}
