package session

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"mofa/internal/mdsyntax"
	"mofa/kernel/llm"
)

// Markdown returns a turn for reading, under a heading with its number.
func (t *Turn) Markdown() string {
	facts := []string{fmt.Sprintf("Turn %d", t.Number), t.Time.Local().Format("2006-01-02 15:04")}
	if t.Model() != "" {
		facts = append(facts, t.Model())
	}
	if t.Covers != nil {
		facts = append(facts, fmt.Sprintf("summary of %d turns", len(t.Covers)))
	}
	if t.Ended != "" {
		facts = append(facts, t.Ended)
	}
	if t.Hidden != "" {
		facts = append(facts, fmt.Sprintf("hidden (%s)", t.Hidden))
	}
	return "### " + strings.Join(facts, " · ") + "\n\n" + Transcript(t.Messages)
}

// Snippet returns the part of the turn in which the first word of a search stands, or else its start.
func (t *Turn) Snippet(search string) string {
	const lead, width = 20, 80
	word, _, _ := strings.Cut(Fold(strings.TrimSpace(search)), " ")
	for _, m := range t.Messages {
		before, _, found := strings.Cut(Fold(m.Content), word)
		if !found {
			continue
		}
		// Folding changes the length of a text, but keeps its spaces.
		at := 0
		for range strings.Count(before, " ") {
			at += strings.IndexByte(m.Content[at:], ' ') + 1
		}
		inWord := utf8.RuneCountInString(before[strings.LastIndexByte(before, ' ')+1:])
		text := []rune(m.Content)
		if skip := min(utf8.RuneCountInString(m.Content[:at])+inWord, len(text)) - lead; skip > 0 {
			return "…" + Excerpt(string(text[skip:]), width)
		}
		return Excerpt(m.Content, width)
	}
	return Excerpt(t.Prompt(), width)
}

// Transcript returns messages as Markdown, each under its role.
func Transcript(messages []*llm.Message) string {
	var text strings.Builder
	for _, m := range messages {
		switch {
		case m.CallID != "":
			fmt.Fprintf(&text, "**%s returned**\n\n%s\n\n", m.Tool, mdsyntax.Fenced(m.Content))
		case m.Content != "":
			fmt.Fprintf(&text, "**%s**\n\n%s\n\n", m.Role, closed(m.Content))
		}
		for _, file := range m.Attachments {
			fmt.Fprintf(&text, "*Attached: %s (%d bytes)*\n\n", file.Name, len(file.Data))
		}
		for _, call := range m.Calls {
			fmt.Fprintf(&text, "**%s calls %s**\n\n%s\n\n", m.Role, call.Name, mdsyntax.Fenced(call.Arguments))
		}
	}
	return text.String()
}

// closed ends a code block that an interrupted reply left open, lest it swallow the turns below.
func closed(markdown string) string {
	open := ""
	for line := range strings.Lines(markdown) {
		line = strings.TrimRight(line, "\r\n")
		if open == "" {
			open = mdsyntax.Fence(line)
		} else if mdsyntax.Closes(line, open) {
			open = ""
		}
	}
	return strings.TrimRight(strings.TrimRight(markdown, "\n")+"\n"+open, "\n")
}

// Markdown returns the session's turns for reading, under its name.
func (s *Session) Markdown() string {
	var text strings.Builder
	text.WriteString("# " + s.Name + "\n\n")
	for _, t := range s.Turns {
		text.WriteString(t.Markdown())
	}
	return text.String()
}
