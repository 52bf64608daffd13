// Package template fills in {{name}} in prompts.
package template

import "strings"

// maxName is the longest text between braces that is taken for a name.
const maxName = 256

// Template is a text with its placeholders found.
type Template []Part

// Part is literal text, or a placeholder as it was written.
type Part struct {
	Text string
	// Name is empty for literal text.
	Name string
}

// Parse finds the placeholders in a text: on one line, between {{ and }}, with no brace inside.
func Parse(text string) (t Template) {
	literal := 0
	for at := 0; at < len(text); {
		open := strings.Index(text[at:], "{{")
		if open < 0 {
			break
		}
		at += open + 1
		rest := text[at+1 : min(len(text), at+1+maxName)]
		end := strings.IndexAny(rest, "{}\n")
		if end < 0 || !strings.HasPrefix(rest[end:], "}}") || strings.TrimSpace(rest[:end]) == "" {
			continue
		}
		after := at + end + 3
		placeholder := Part{Text: text[at-1 : after], Name: strings.TrimSpace(rest[:end])}
		t = append(t, Part{Text: text[literal : at-1]}, placeholder)
		literal, at = after, after
	}
	return append(t, Part{Text: text[literal:]})
}

// Fill replaces the placeholders that have a value, once, and leaves the others as they were written.
func (t Template) Fill(value func(name string) (string, bool)) string {
	var out strings.Builder
	for _, part := range t {
		if part.Name != "" {
			if filled, ok := value(part.Name); ok {
				part.Text = filled
			}
		}
		out.WriteString(part.Text)
	}
	return out.String()
}
