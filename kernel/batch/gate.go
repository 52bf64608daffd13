package batch

import (
	"context"
	"sync"
)

// gate limits how many tasks run at a time. The limit halves when the provider throttles, and
// grows by one for each limit's worth of tasks that it lets through.
type gate struct {
	mu      sync.Mutex
	freed   *sync.Cond
	most    int
	limit   float64
	running int
	// cuts counts the halvings, so that the tasks of one burst cause only one.
	cuts int
}

func newGate(most int) *gate {
	g := &gate{most: most, limit: float64(most)}
	g.freed = sync.NewCond(&g.mu)
	return g
}

// enter waits for room, and reports whether the job still admits tasks. Running tasks end soon
// after ctx does, which wakes it.
func (g *gate) enter(ctx context.Context) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for ctx.Err() == nil && g.running >= int(g.limit) {
		g.freed.Wait()
	}
	if ctx.Err() != nil {
		return false
	}
	g.running++
	return true
}

// pass follows one task that has entered the gate.
type pass struct {
	*gate
	cutsSeen     int
	wasThrottled bool
	// crowded says that the task began beside others, so that it may fare better among fewer.
	crowded bool
}

func (g *gate) pass() *pass {
	g.mu.Lock()
	defer g.mu.Unlock()
	return &pass{gate: g, cutsSeen: g.cuts, crowded: g.limit >= 2}
}

func (p *pass) throttled() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cutsSeen == p.cuts {
		p.limit = max(1, p.limit/2)
		p.cuts++
	}
	p.cutsSeen, p.wasThrottled = p.cuts, true
}

// leave frees the task's room, and reports whether it is worth another try at the lower rate.
func (p *pass) leave() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running--; !p.wasThrottled {
		p.limit = min(float64(p.most), p.limit+1/p.limit)
	}
	p.freed.Broadcast()
	return p.wasThrottled && p.crowded
}
