package react

import (
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for reply, want := range map[string]move{
		"Thought: add\nAction: calc[1 + [2]]": {thought: "add", tool: "calc", input: "1 + [2]"},
		"Action: calc[1]\nObservation: 5 [made up]\nFinal Answer:": {
			tool: "calc", input: "1", text: "Action: calc[1]\n",
		},
		"**Thought:** hm\n**Action**: `calc`\nAction Input: [1]": {thought: "hm", tool: "calc", input: "[1]"},
		"Action: write[{\"a\":\n1}]":                             {tool: "write", input: "{\"a\":\n1}"},
		"Action: now":                                            {tool: "now"},
		"thought: done\nfinal answer: one\nAction: two": {
			thought: "done", final: true, answer: "one\nAction: two",
		},
		"Actions speak louder.": {thought: "Actions speak louder."},
	} {
		if want.text == "" {
			want.text = reply
		}
		if got := parse(reply); got != want {
			t.Errorf("%q gives %+v", reply, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("Thought: a\nAction: ]b[\nAction Input:")
	f.Add("\n\n**Action:**")
	f.Fuzz(func(t *testing.T, reply string) {
		m := parse(reply)
		if m.text == "" || m.final && m.tool != "" ||
			strings.TrimSpace(reply) != "" && !strings.Contains(reply, m.text) {
			t.Errorf("%q gives %+v", reply, m)
		}
	})
}
