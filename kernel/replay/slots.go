package replay

import "sync"

// generation is how many distinct requests are remembered at least, and half of how many at most.
const generation = 8192

// Slots numbers the repeats of each request, so that each keeps an answer of its own.
// The zero value is ready, and it is safe for concurrent use.
type Slots struct {
	mu            sync.Mutex
	recent, older map[string]*repeats
}

type repeats struct {
	count   int
	byOwner map[string]int
}

// Claim returns the slot of a request. An owner, such as a cell, gets the same slot each time.
// Without one each claim takes a new slot, unless it redoes the last.
func (s *Slots) Claim(request, owner string, redo bool) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.repeatsOf(request)
	if slot, claimed := r.byOwner[owner]; claimed {
		return slot
	}
	if owner != "" && len(r.byOwner) < generation {
		if r.byOwner == nil {
			r.byOwner = map[string]int{}
		}
		r.byOwner[owner] = r.count
	} else if redo && r.count > 0 {
		return r.count - 1
	}
	r.count++
	return r.count - 1
}

func (s *Slots) repeatsOf(request string) *repeats {
	if r := s.recent[request]; r != nil {
		return r
	}
	r := s.older[request]
	if r == nil {
		r = &repeats{}
	}
	if s.recent == nil || len(s.recent) >= generation {
		s.older, s.recent = s.recent, map[string]*repeats{}
	}
	s.recent[request] = r
	return r
}
