package env

import (
	"slices"
	"strings"
	"sync"

	"mofa/kernel/agent"
)

// Masked stands in for a secret.
const Masked = "[hidden]"

// maxSecrets bounds the work of masking in a program with a key for each of its users.
// A key is noted again by every call that can use it, so only idle ones are forgotten.
const maxSecrets = 512

// Secrets are the values to keep out of outputs, requests and the store. The zero value is ready,
// it is safe for concurrent use, and a nil one masks nothing.
type Secrets struct {
	mu     sync.RWMutex
	values []string // longest first, so that no secret is left half masked by its own prefix
	// noted holds the same values, the one that was noted last at the end.
	noted []string
}

// Add notes a secret. It passes over paths, and over placeholders such as "ollama" or
// "not-needed", since masking those would garble ordinary text.
func (s *Secrets) Add(value string) {
	value = strings.TrimSpace(value)
	plausible := len(value) >= 12 || len(value) >= 8 && strings.ContainsAny(value, "0123456789")
	if !plausible || value[0] == '/' {
		return
	}
	s.note(value)
	if strings.ContainsAny(value, "\"\\\n\r\t") { // JSON, such as a tool's result, spells it otherwise
		quoted := agent.Encode(value)
		s.note(string(quoted[1 : len(quoted)-1]))
	}
}

func (s *Secrets) note(value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.noted, value); i >= 0 {
		s.noted = append(slices.Delete(s.noted, i, i+1), value)
		return
	}
	s.noted = append(s.noted[max(0, len(s.noted)+1-maxSecrets):], value)
	s.values = slices.SortedFunc(slices.Values(s.noted), func(a, b string) int { return len(b) - len(a) })
}

// AddFrom notes the values of the variables that have secret names.
func (s *Secrets) AddFrom(vars Vars) {
	for name, value := range vars {
		if IsSecret(name) {
			s.Add(value)
		}
	}
}

// Mask returns text with every secret replaced.
func (s *Secrets) Mask(text string) string {
	if s == nil {
		return text
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, secret := range s.values {
		text = strings.ReplaceAll(text, secret, Masked)
	}
	return text
}

// Public returns the variables that a child process may see: those with neither a secret's name
// nor a secret in their value.
func (s *Secrets) Public(vars Vars) Vars {
	public := Vars{}
	for name, value := range vars {
		if !IsSecret(name) && s.Mask(value) == value {
			public[name] = value
		}
	}
	return public
}
