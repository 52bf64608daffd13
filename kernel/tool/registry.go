package tool

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// Registry holds tools by name. The zero value is ready, and it is safe for concurrent use.
type Registry struct {
	mu     sync.RWMutex
	byName map[string]*Tool
}

// Add registers tools, each in place of any that has its name.
func (r *Registry) Add(tools ...*Tool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName == nil {
		r.byName = map[string]*Tool{}
	}
	for _, t := range tools {
		r.byName[t.Name] = t
	}
}

// Remove unregisters these tools. A newer tool that has replaced one of them stays.
func (r *Registry) Remove(tools ...*Tool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range tools {
		if r.byName[t.Name] == t {
			delete(r.byName, t.Name)
		}
	}
}

// Get returns the tool of that name, or nil.
func (r *Registry) Get(name string) *Tool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byName[name]
}

// List returns the tools, sorted by name.
func (r *Registry) List() []*Tool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
}
