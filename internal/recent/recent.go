// Package recent keeps a value for each of the keys that were used lately, in bounded memory.
package recent

// Map forgets idle keys. The zero value is ready. It is not safe for concurrent use.
type Map[K comparable, V any] struct{ newer, older map[K]*V }

// Get returns the value of a key, which starts as zero. At least the last limit keys are
// remembered, and at most twice as many.
func (m *Map[K, V]) Get(key K, limit int) *V {
	if value := m.newer[key]; value != nil {
		return value
	}
	value := m.older[key]
	if value == nil {
		value = new(V)
	}
	if m.newer == nil || len(m.newer) >= limit {
		m.older, m.newer = m.newer, map[K]*V{}
	}
	m.newer[key] = value
	return value
}
