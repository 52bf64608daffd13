// Package replay answers requests from the steps of earlier runs, in the store or in a file that can be
// committed.
package replay

import (
	"strings"

	"mofa/kernel/agent"
)

// Mode says whether recordings answer requests.
type Mode string

// The modes.
const (
	Off Mode = "off"
	On  Mode = "on"
	// Only makes a request that has no recording an error.
	Only Mode = "only"
)

// Setting is a mode and an optional file. With On or Only the file answers requests, with Only
// nothing else does, and with On or Off new answers are added to it.
type Setting struct {
	Mode Mode
	File string
}

// Parse reads the value of MOFA_REPLAY: a mode, then optionally a space, ":" or "=" and a file.
func Parse(text string) (Setting, error) {
	mode, file := strings.TrimSpace(text), ""
	if i := strings.IndexAny(mode, " :="); i >= 0 {
		mode, file = mode[:i], strings.TrimSpace(mode[i+1:])
	}
	switch strings.ToLower(mode) {
	case "", "off", "0", "false":
		return Setting{Off, file}, nil
	case "on", "1", "true":
		return Setting{On, file}, nil
	case "only":
		return Setting{Only, file}, nil
	}
	const problem = "MOFA_REPLAY is %q; set it to on, off or only, each with an optional file, " +
		"as in 'only answers.jsonl'"
	return Setting{}, agent.ConfigError.Errorf(problem, text)
}

// Replays reports whether recordings answer requests.
func (s Setting) Replays() bool { return s.Mode == On || s.Mode == Only }
