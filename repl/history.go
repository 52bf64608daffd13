package repl

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"mofa/internal/plain"
	"mofa/kernel/agent"
)

const (
	// maxEntries is how many cells are remembered. The file is cut back when it has twice as many.
	maxEntries = 1000
	// maxEntrySize is the longest cell that is written to the file.
	maxEntrySize = 16 << 10
)

// history is the cells that were typed, oldest first. Its file has a quoted cell on each line,
// and is appended to, so that several REPLs can share it.
type history struct {
	path    string // empty for no file
	entries []string
}

func (h *history) load() error {
	if h.path == "" {
		return nil
	}
	data, err := os.ReadFile(h.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return h.giveUp(err)
	}
	lines := strings.SplitAfter(string(data), "\n")
	kept := lines[max(0, len(lines)-maxEntries-1):]
	h.entries = nil
	for _, line := range kept {
		if entry, err := strconv.Unquote(strings.TrimSpace(line)); err == nil {
			h.entries = append(h.entries, entry)
		}
	}
	if len(lines) <= 2*maxEntries {
		return nil
	}
	return h.giveUp(os.WriteFile(h.path, []byte(strings.Join(kept, "")), 0o600))
}

func (h *history) add(cell string) error {
	if n := len(h.entries); n > 0 && h.entries[n-1] == cell {
		return nil
	}
	h.entries = append(h.entries, cell)
	if h.path == "" || len(cell) > maxEntrySize {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return h.giveUp(err)
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return h.giveUp(err)
	}
	_, err = file.WriteString(strconv.Quote(cell) + "\n")
	if err = errors.Join(err, file.Close()); err == nil && len(h.entries) >= 2*maxEntries {
		return h.load()
	}
	return h.giveUp(err)
}

// giveUp stops using the file after an error, so that the user is told only once.
func (h *history) giveUp(err error) error {
	if err == nil {
		return nil
	}
	h.path = ""
	return agent.IoError.Errorf("input history will not be saved: %w", err)
}

// The editor reads the history through these. Its writes are ignored, as they are not redacted.

func (h *history) Len() int                  { return len(h.entries) }
func (h *history) Dump() any                 { return h.entries }
func (h *history) Write(string) (int, error) { return len(h.entries), nil }

func (h *history) GetLine(i int) (string, error) {
	if i < 0 || i >= len(h.entries) {
		return "", fs.ErrNotExist
	}
	return plain.Clean(h.entries[i]), nil
}
