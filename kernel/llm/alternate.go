package llm

import (
	"iter"
	"strings"
)

// What is said for a side that said nothing, since many models need the roles to take turns.
const (
	noPrompt = "Continue."
	noReply  = "[No reply was given.]"
)

// Alternating yields messages as every provider is sent them. Empty ones are left out, and fillers are
// added, so that the user speaks first and last and the two sides take turns.
func Alternating(messages []*Message) iter.Seq[*Message] {
	return func(yield func(*Message) bool) {
		last := Assistant
		for _, m := range messages {
			var filler *Message
			switch {
			case m.Role == System || m.Role == ToolResult:
			case len(m.Calls) == 0 && len(m.Attachments) == 0 && strings.TrimSpace(m.Content) == "":
				continue
			case m.Role == User && last != Assistant:
				filler = &Message{Role: Assistant, Content: noReply}
			case m.Role == Assistant && last == Assistant:
				filler = &Message{Role: User, Content: noPrompt}
			}
			if filler != nil && !yield(filler) || !yield(m) {
				return
			}
			if m.Role != System {
				last = m.Role
			}
		}
		if last == Assistant {
			yield(&Message{Role: User, Content: noPrompt})
		}
	}
}
