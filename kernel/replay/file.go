package replay

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
)

// line is one answer in a recording file. It holds no prompt, address, signature or key.
type line struct {
	Request string    `json:"request"`
	Slot    int       `json:"slot,omitempty"`
	Model   string    `json:"model"`
	Default bool      `json:"default_model,omitempty"`
	Time    time.Time `json:"time"`
	Reply   llm.Reply `json:"reply"`
}

// Encode returns the lines of a recording file: the newest of each of these answers.
func Encode(recordings []session.Recording) (lines []byte, count int) {
	var encoded [][]byte
	seen := map[session.Match]bool{}
	for _, r := range slices.Backward(recordings) {
		l := line{Request: r.Request, Slot: r.Slot, Model: r.Model, Default: r.Default, Time: r.Time.UTC()}
		if r.Request == "" || r.Model == "" || seen[r.Match] || json.Unmarshal(r.Answer, &l.Reply) != nil || l.Reply.Message == nil {
			continue
		}
		seen[r.Match] = true
		l.Reply.Message.Opaque, l.Reply.Message.Origin = nil, ""
		encoded = append(encoded, append(agent.Encode(l), '\n'))
	}
	slices.Reverse(encoded)
	return bytes.Join(encoded, nil), len(encoded)
}

// File holds the answers of a recording file by request, oldest first.
type File map[string][]session.Recording

// Read adds the lines of a recording file. An error names the line at fault.
func (f File) Read(r io.Reader) error {
	return session.EachLine(r, func(text []byte) error {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			return err
		}
		if l.Request == "" || l.Model == "" || l.Reply.Message == nil {
			return errors.New("it is not a recorded answer, as %replay save writes them")
		}
		f[l.Request] = append(f[l.Request], session.Recording{
			Match: session.Match{Request: l.Request, Slot: l.Slot, Model: l.Model}, Answer: agent.Encode(l.Reply), Default: l.Default, Time: l.Time,
		})
		return nil
	})
}

// Find returns the newest answer that matches, whatever its address, or nil. With anyDefault it
// also takes an answer from whichever model was the default when the file was made.
func (f File) Find(match session.Match, anyDefault bool) *session.Recording {
	for _, r := range slices.Backward(f[match.Request]) {
		if (match.Slot == r.Slot || match.Slot == session.AnySlot) && (match.Model == r.Model || anyDefault && r.Default) {
			return &r
		}
	}
	return nil
}
