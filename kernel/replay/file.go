package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/run"
	"mofa/kernel/session"
)

// line is one answer in a recording file. It holds no prompt, address, signature or key.
type line struct {
	Request string `json:"request"`
	Slot    int    `json:"slot,omitempty"`
	Model   string `json:"model"`
	// Server is a hash of the address. A line without one answers for any.
	Server  string    `json:"server,omitempty"`
	Default bool      `json:"default_model,omitempty"`
	Time    time.Time `json:"time"`
	Reply   llm.Reply `json:"reply"`
}

// unknownAddress is a prefix for a line's server hash. Together they replace the address of an answer that
// was recorded at another address.
const unknownAddress = "server:"

func serverOf(address string) string {
	if server, unknown := strings.CutPrefix(address, unknownAddress); unknown {
		return server
	}
	return llm.Hash(address)[:8]
}

func (l line) isFrom(address string) bool { return l.Server == "" || l.Server == serverOf(address) }

// isStandIn reports whether the echo model answered because no real model was configured.
func (l line) isStandIn() bool { return l.Default && l.Model == llm.Echo }

// File holds the answers of a recording file. The zero value is an empty one.
type File struct {
	// byRequest holds the lines, oldest first.
	byRequest map[string][]line
	// Answers counts the lines, and real those that are not stand-ins.
	Answers, real int
}

// Read adds the lines of a recording file. An error names the line at fault.
func (f *File) Read(r io.Reader) error {
	return session.EachLine(r, func(text []byte) error {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			return err
		}
		if l.Request == "" || l.Model == "" || l.Reply.Message == nil {
			return errors.New("it is not a recorded answer, as %replay save writes them")
		}
		l.Reply.Message.Time = time.Time{} // a reply has none of its own
		if err := session.CheckTime(l.Time); err != nil && !l.Time.IsZero() {
			return err
		}
		if f.byRequest == nil {
			f.byRequest = map[string][]line{}
		}
		f.byRequest[l.Request] = append(f.byRequest[l.Request], l)
		f.Answers++
		if !l.isStandIn() {
			f.real++
		}
		return nil
	})
}

// Missing returns the lines that the file lacks, with only the newest answer for each key. Stand-ins are
// skipped if the file has real answers.
func (f *File) Missing(recordings []session.Recording) (lines []byte, count int) {
	var encoded [][]byte
	seen := map[run.Key]bool{}
	for _, r := range slices.Backward(recordings) {
		l := line{
			Request: r.Key.Request, Slot: r.Key.Slot, Model: r.Key.Model, Server: serverOf(r.Key.Address),
			Default: r.Default, Time: r.Answered.UTC(),
		}
		if seen[r.Key] || json.Unmarshal(r.Answer, &l.Reply) != nil || l.Reply.Message == nil {
			continue
		}
		seen[r.Key] = true
		same := func(held line) bool { return held.Slot == l.Slot && held.Model == l.Model && held.Time.Equal(l.Time) }
		if l.isStandIn() && f.real > 0 || slices.ContainsFunc(f.byRequest[l.Request], same) {
			continue
		}
		l.Reply.Message.Opaque, l.Reply.Message.Origin = nil, ""
		encoded = append(encoded, append(agent.Encode(l), '\n'))
	}
	slices.Reverse(encoded)
	return bytes.Join(encoded, nil), len(encoded)
}

// Find returns the newest answer from the wanted model at its address, or nil. With standIn it falls
// back on that model at any address, and then, if the user has named none, on whichever was the
// default when the file was made.
func (f *File) Find(wanted run.Reuse, standIn bool) *session.Recording {
	var best *line
	bestRank := 0
	for _, l := range slices.Backward(f.byRequest[wanted.Key.Request]) {
		if rank := l.rank(wanted, standIn); rank > bestRank {
			best, bestRank = &l, rank
		}
	}
	if best == nil {
		return nil
	}
	match := run.Key{Request: best.Request, Slot: best.Slot, Model: best.Model, Address: unknownAddress + best.Server}
	if best.Model == wanted.Key.Model && best.isFrom(wanted.Key.Address) {
		match.Address = wanted.Key.Address
	}
	reuse := run.Reuse{Key: match, Default: best.Default, Answered: best.Time}
	return &session.Recording{Reuse: reuse, Answer: agent.Encode(best.Reply)}
}

// rank says how well a line matches. 0 means not at all.
func (l line) rank(wanted run.Reuse, standIn bool) int {
	sameModel, byDefault := l.Model == wanted.Key.Model, standIn && wanted.Default && l.Default
	switch {
	case wanted.Key.Slot != l.Slot && wanted.Key.Slot != run.AnySlot, !sameModel && !byDefault:
		return 0
	case l.isStandIn():
		return 1
	case !sameModel:
		return 2
	case l.isFrom(wanted.Key.Address):
		return 4
	case standIn:
		return 3
	}
	return 0
}
