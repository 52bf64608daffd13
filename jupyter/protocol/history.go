package protocol

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// historySession is the session number of all entries, since history is not kept across restarts.
const historySession = 1

// history holds the most recent inputs, oldest first.
type history struct {
	mu      sync.Mutex
	entries []historyEntry
	bytes   int
}

type historyEntry struct {
	count int
	code  string
}

type historyRequest struct {
	Access  string `json:"hist_access_type"`
	Output  bool   `json:"output"`
	Session int    `json:"session"` // 0 means this one
	Start   int    `json:"start"`
	Stop    int    `json:"stop"` // exclusive; 0 means no end
	N       *int   `json:"n"`
	Pattern string `json:"pattern"`
	Unique  bool   `json:"unique"`
}

func (h *history) add(count int, code string) {
	if len(code) > maxHistoryBytes {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.entries = append(h.entries, historyEntry{count, code})
	h.bytes += len(code)
	for len(h.entries) > maxHistoryEntries || h.bytes > maxHistoryBytes {
		h.bytes -= len(h.entries[0].code)
		h.entries[0] = historyEntry{}
		h.entries = h.entries[1:]
	}
}

func (h *history) query(_ context.Context, m *Message) (object, error) {
	request := historyRequest{Pattern: "*"}
	if err := m.parse(&request); err != nil {
		return nil, err
	}
	matches, err := request.filter()
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	entries := slices.Clone(h.entries)
	h.mu.Unlock()

	rows, seen := [][]any{}, map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if request.Access != "range" && request.N != nil && len(rows) >= *request.N {
			break
		}
		if !matches(entry) || request.Unique && seen[entry.code] {
			continue
		}
		seen[entry.code] = true
		var input any = entry.code
		if request.Output {
			input = []any{entry.code, nil} // Outputs are not kept.
		}
		rows = append(rows, []any{historySession, entry.count, input})
	}
	slices.Reverse(rows)
	return object{"history": rows}, nil
}

func (r historyRequest) filter() (func(historyEntry) bool, error) {
	switch r.Access {
	case "tail":
		return func(historyEntry) bool { return true }, nil
	case "range":
		return func(e historyEntry) bool {
			inSession := r.Session == 0 || r.Session == historySession
			return inSession && e.count >= r.Start && (r.Stop == 0 || e.count < r.Stop)
		}, nil
	case "search":
		wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`)
		glob, err := regexp.Compile("(?s)^" + wildcards.Replace(regexp.QuoteMeta(r.Pattern)) + "$")
		return func(e historyEntry) bool { return glob.MatchString(e.code) }, err
	}
	return nil, &Error{Name: "InvalidArgument", Value: `hist_access_type must be "tail", "range" or "search"`}
}
