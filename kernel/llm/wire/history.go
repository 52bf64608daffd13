package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/tool"
)

// idLength is the length of a generated call id. Mistral accepts only nine letters and digits.
const idLength = 9

// noOutput stands for an empty result, which some providers refuse.
const noOutput = "(no output)"

// Entry is a message prepared for one provider.
type Entry struct {
	*llm.Message
	// JSON is the message as the adapter encoded it.
	JSON []byte
}

// History fits a request's messages to the rules of the strictest providers, and encodes them.
// They are those of [llm.Alternating], except that system messages join the system prompt.
//
// A message reaches encode only if it has not been encoded for this endpoint before. It then has
// its text attachments in Content, calls with unique ids and an object for arguments, and
// Reasoning and Opaque only if they came from here.
func (x *Attempt) History(request *llm.Request, encode func(*llm.Message) []byte) (system string, entries []Entry) {
	h := history{format: x.origin, encode: encode, entries: make([]Entry, 0, len(request.Messages)+1)}
	if x.Sends(Signatures) {
		h.origin = x.origin
	} else {
		h.format += " unsigned"
	}
	prompts := []string{request.SystemPrompt()}
	for m := range llm.Alternating(request.Messages) {
		if m.Role == llm.System {
			prompts = append(prompts, m.Content)
		} else {
			h.add(m)
		}
	}
	return strings.Join(slices.DeleteFunc(prompts, isBlank), "\n\n"), h.entries
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

type history struct {
	format  string
	origin  string // empty when signatures are left out
	encode  func(*llm.Message) []byte
	entries []Entry
	taken   map[string]bool
	open    []renaming // the calls that await their results
}

type renaming struct{ from, to string }

func (h *history) add(m *llm.Message) {
	own := h.origin != "" && m.Origin == h.origin
	ids, format := h.ids(m, own), h.format
	if len(ids) > 0 {
		format += " " + strings.Join(ids, " ") // an id depends on the messages before it
	}
	encoded := m.Encoded(format, func(m *llm.Message) []byte { return h.encode(fit(m, ids, own)) })
	h.entries = append(h.entries, Entry{m, encoded})
}

// ids returns the ids to send for a message's calls, or for the call that it answers.
func (h *history) ids(m *llm.Message, own bool) []string {
	if m.Role == llm.ToolResult {
		i := slices.IndexFunc(h.open, func(r renaming) bool { return r.from == m.CallID })
		if i < 0 {
			return []string{m.CallID}
		}
		id := h.open[i].to
		h.open = slices.Delete(h.open, i, i+1)
		return []string{id}
	}
	if len(m.Calls) == 0 {
		return nil
	}
	if h.taken == nil {
		h.taken = map[string]bool{"": true}
	}
	ids := make([]string, len(m.Calls))
	h.open = h.open[:0]
	for i, call := range m.Calls {
		id := call.ID
		for fits := own; !fits || h.taken[id]; fits = true {
			id = renamed(id, len(h.taken))
		}
		ids[i], h.taken[id] = id, true
		h.open = append(h.open, renaming{call.ID, id})
	}
	return ids
}

// renamed gives the same id for the same call in the same place, which keeps a prompt cache valid.
func renamed(id string, place int) string {
	sum := sha256.Sum256(append([]byte(id), byte(place), byte(place>>8), byte(place>>16)))
	return hex.EncodeToString(sum[:idLength])[:idLength]
}

// fit returns the copy of a message that an encoder sees.
func fit(m *llm.Message, ids []string, own bool) *llm.Message {
	fitted := &llm.Message{Role: m.Role, Content: m.Text(), Failed: m.Failed, Attachments: Files(m)}
	if isBlank(fitted.Content) {
		fitted.Content = ""
	}
	if m.Role == llm.ToolResult {
		fitted.CallID, fitted.Content = ids[0], cmp.Or(fitted.Content, noOutput)
		return fitted
	}
	for i, call := range m.Calls {
		sent := tool.Call{ID: ids[i], Name: call.Name, Arguments: Arguments(call.Arguments)}
		if !tool.ValidName(sent.Name) {
			sent.Name = "unknown_tool"
		}
		// A signature is valid only if the calls are unchanged.
		own = own && sent.ID == call.ID && sent.Name == call.Name &&
			(sent.Arguments == call.Arguments || call.Arguments == "")
		fitted.Calls = append(fitted.Calls, sent)
	}
	if own {
		fitted.Reasoning, fitted.Opaque = m.Reasoning, m.Opaque
	}
	return fitted
}

// Files returns the attachments that cannot be sent as text.
func Files(m *llm.Message) []agent.Attachment {
	return slices.DeleteFunc(slices.Clone(m.Attachments), agent.Attachment.IsText)
}

// Arguments returns a call's arguments if they are a JSON object, and otherwise an empty one.
// Some servers refuse every later request once a history holds broken arguments.
func Arguments(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "{") && valid([]byte(text)) {
		return text
	}
	return "{}"
}
