package agent

import (
	"cmp"
	"slices"
	"sync"
)

// Registry finds running agents by id or by capabilities. The zero value is ready, and it is safe
// for concurrent use.
type Registry struct {
	mu      sync.RWMutex
	runners []*Runner
}

// Register adds a runner. It returns the one that had the same id, if any, for the caller to shut down.
func (r *Registry) Register(runner *Runner) (replaced *Runner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := r.index(runner.Agent().ID()); i >= 0 {
		replaced, r.runners[i] = r.runners[i], runner
		return replaced
	}
	r.runners = append(r.runners, runner)
	return nil
}

// Unregister removes a runner, and reports whether it was there.
func (r *Registry) Unregister(runner *Runner) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.Index(r.runners, runner)
	if i >= 0 {
		r.runners = slices.Delete(r.runners, i, i+1)
	}
	return i >= 0
}

// Get returns the runner of the agent with this id, or nil.
func (r *Registry) Get(id string) *Runner {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if i := r.index(id); i >= 0 {
		return r.runners[i]
	}
	return nil
}

// Find returns the runners that meet the requirements: best first, and otherwise in the order in
// which they were registered.
func (r *Registry) Find(need Requirements) []*Runner {
	r.mu.RLock()
	found := slices.Clone(r.runners)
	r.mu.RUnlock()
	score := func(runner *Runner) float64 { return need.Score(runner.Agent().Capabilities()) }
	found = slices.DeleteFunc(found, func(runner *Runner) bool { return score(runner) == 0 })
	slices.SortStableFunc(found, func(a, b *Runner) int { return cmp.Compare(score(b), score(a)) })
	return found
}

func (r *Registry) index(id string) int {
	return slices.IndexFunc(r.runners, func(runner *Runner) bool { return runner.Agent().ID() == id })
}
