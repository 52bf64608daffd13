package react

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// move is one reply: a thought, then an action, a final answer or neither.
type move struct {
	thought     string
	tool, input string
	final       bool
	answer      string
	// text is the reply up to the end of its action. Anything after that is an observation that the model made up.
	text string
}

func parse(reply string) move {
	m := move{text: cmp.Or(strings.TrimSpace(reply), "Thought:")}
	thought, offset := m.text, 0
	for line := range strings.Lines(m.text) {
		if rest, ok := after(m.text[offset:], "Final Answer"); ok {
			thought, m.final, m.answer = m.text[:offset], true, strings.TrimSpace(rest)
			break
		}
		if rest, ok := after(m.text[offset:], "Action"); ok {
			action := upToNextLabel(rest)
			thought, m.text = m.text[:offset], m.text[:len(m.text)-len(rest)+len(action)]
			m.tool, m.input = splitAction(action)
			break
		}
		offset += len(line)
	}
	thought, _ = after(thought, "Thought")
	m.thought = strings.TrimSpace(thought)
	return m
}

// after returns the text after a leading "Label:", in any letter case and in bold too.
func after(text, label string) (string, bool) {
	head := strings.TrimLeft(text, " \t*#")
	if len(head) < len(label) || !strings.EqualFold(head[:len(label)], label) {
		return text, false
	}
	rest, ok := strings.CutPrefix(strings.TrimLeft(head[len(label):], "* "), ":")
	if !ok {
		return text, false
	}
	return strings.TrimPrefix(rest, "**"), true
}

func upToNextLabel(text string) string {
	end := 0
	for line := range strings.Lines(text) {
		for _, label := range []string{"Observation", "Thought", "Action", "Final Answer"} {
			if _, ok := after(line, label); ok && end > 0 {
				return text[:end]
			}
		}
		end += len(line)
	}
	return text
}

// splitAction reads "tool[input]", or "tool" with a line "Action Input: input" below it.
func splitAction(action string) (name, input string) {
	first, below, _ := strings.Cut(strings.TrimSpace(action), "\n")
	if rest, ok := after(below, "Action Input"); ok {
		name, input = first, rest
	} else if open, end := strings.Index(action, "["), strings.LastIndex(action, "]"); open >= 0 && open < end {
		name, input = action[:open], action[open+1:end]
	} else {
		name = first
	}
	return strings.Trim(name, " \t\r\n`"), strings.TrimSpace(input)
}

// arguments returns a move's input as a JSON object. Bare text goes to the tool's one parameter.
func arguments(tools []*tool.Tool, m move) string {
	i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == m.tool })
	if i < 0 || m.input == "" || strings.HasPrefix(m.input, "{") {
		return m.input
	}
	var schema struct {
		Properties map[string]struct{ Type any }
		Required   []string
	}
	_ = json.Unmarshal(tools[i].Parameters(), &schema) // validation reports what does not fit
	if len(schema.Required) == 0 {
		for name := range schema.Properties {
			schema.Required = append(schema.Required, name)
		}
	}
	if len(schema.Required) != 1 {
		return m.input
	}
	name := schema.Required[0]
	var value any = m.input
	if json.Valid([]byte(m.input)) && (m.input[0] == '"' || schema.Properties[name].Type != "string") {
		value = json.RawMessage(m.input)
	}
	return string(agent.Encode(map[string]any{name: value}))
}
