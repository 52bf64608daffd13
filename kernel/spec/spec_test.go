package spec_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"mofa/kernel/env"
	"mofa/kernel/llm"
	"mofa/kernel/spec"
)

var vars = env.Vars{"KEY": "sk-12345678", "HOST": "h\nllm: {provider: other}", "T": "0", "HOME": "/home"}

func TestRead(t *testing.T) {
	a, unused, err := spec.Read(`
Agent: {id: helper, name: Helper, capabilities: [sql, "${TAG:-fast}"]}
llm:
  provider: Azure
  deployment: prod
  model: gpt
  base_url: https://${HOST}
  api_key: ${KEY}
  temperature: ${T}
  max-tokens: 50
  context_window_tokens: 9000
  system_prompt: |
    It costs $5, $UNSET.
tools: [{name: calculator}, {name: shell, enabled: false}, datetime]
runtime: {default_timeout_secs: 3}
`, vars)
	want := &spec.Agent{
		ID: "helper", Name: "Helper", Tags: []string{"sql", "fast"}, Tools: []string{"calculator", "datetime"},
		Choice: llm.Choice{Model: "azure:prod", BaseURL: "https://" + vars["HOST"], APIKeyEnv: "KEY"},
		System: new("It costs $5, $UNSET.\n"), Settings: llm.Settings{Temperature: new(0.0), MaxTokens: 50},
	}
	if err != nil || !reflect.DeepEqual(a, want) ||
		!slices.Equal(unused, []string{"runtime", "llm.context_window_tokens"}) {
		t.Errorf("got %+v, %v, %v", a, unused, err)
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"agent: {id: a}\nllm: {base_url: $NOPE}":              "llm.base_url needs the variable NOPE",
		"agent: {id: a}\nllm: {base_url: 'http://${NOPE}'}":   "llm.base_url needs the variable NOPE",
		"agent: {id: a}\nllm: {temperature: '0,7'}":           "llm.temperature takes a number",
		"agent: {id: a, type: wizard}":                        "no type of agent",
		"llm: {model: x}":                                     "agent.id is missing",
		"agent: just text":                                    "agent should hold keys and values",
		"agent: {id: a}\nllm:\n  api_key: sk-12345678\n  : [": "[",
		strings.Repeat("[", 5000):                             "nested more than 100 deep",
		strings.Repeat("- ", 5000):                            "nested more than 100 deep",
	} {
		_, _, err := spec.Read(text, vars)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-") {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzSavedAgentsReadBack(f *testing.F) {
	systems := []string{
		"", "plain", "$HOME ${HOME} ${X:-y} $5 $$x$$", "a: b\n# c\n\t\"d\" \\n", "語 🎉 \u2028 \x01", "null",
	}
	for _, system := range systems {
		f.Add(system)
	}
	f.Fuzz(func(t *testing.T, system string) {
		saved := &spec.Agent{
			ID: "a", Name: "A", Type: spec.ReAct, Tags: []string{"x"}, Tools: []string{"shell"}, Budget: 9, Window: 2,
			Settings: llm.Settings{Temperature: new(0.0)},
			Choice:   llm.Choice{Model: "ollama:qwen3:4b", APIKeyEnv: "KEY"},
			System:   new(strings.ToValidUTF8(system, "")),
		}
		read, unused, err := spec.Read(string(saved.YAML()), vars)
		if err != nil || unused != nil || !reflect.DeepEqual(read, saved) {
			t.Errorf("%s\nreads back as %+v, %v", saved.YAML(), read, err)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("agent: &a {id: *a}\ntools: [1, [2], {name: {}}]\nllm: !!binary x")
	f.Add("? - ? -\n: {{")
	f.Fuzz(func(t *testing.T, text string) {
		if a, _, err := spec.Read(text, vars); err == nil && a.ID == "" {
			t.Errorf("%q gives an agent with no id", text)
		}
	})
}

func TestJSONMayHaveComments(t *testing.T) {
	const text = "// A helper\n{\n\t\"agent\": {\"id\": \"a\"}, // its name: short\n\n" +
		"\t/* local */ \"llm\": {\"base_url\": \"http://h//v1\",},\n}"
	a, unused, err := spec.Read(text, vars)
	if err != nil || a.ID != "a" || a.BaseURL != "http://h//v1" || unused != nil {
		t.Errorf("got %+v, %v, %v", a, unused, err)
	}
	_, _, err = spec.Read(strings.Replace(text, "}, //", "} //", 1), vars)
	if err == nil || !strings.Contains(err.Error(), "not valid JSON at line 5") {
		t.Errorf("got %v", err)
	}
}
