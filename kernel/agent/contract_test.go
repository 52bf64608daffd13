package agent_test

import (
	"slices"
	"testing"

	"mofa/kernel/agent"
)

func TestContentConverts(t *testing.T) {
	for _, c := range []struct {
		content    agent.Content
		text, json string
	}{
		{nil, "", "null"},
		{agent.Text("a<b"), "a<b", `"a<b"`},
		{agent.Texts{"a", "b"}, "a\nb", `["a","b"]`},
		{agent.JSON(`{ "a": 1 }`), `{"a":1}`, `{"a":1}`},
		{agent.JSON(`"a"`), `"a"`, `"a"`},
		{agent.Map{"a": 1}, `{"a":1}`, `{"a":1}`},
		{agent.Binary("a\xff"), "a\uFFFD", `{"binary":"Yf8="}`},
		{agent.Failure("no"), "Error: no", `{"error":"no"}`},
		{agent.Streamed{}, "[STREAM]", `{"stream":true}`},
	} {
		in := agent.Input{Content: c.content}
		if in.Text() != c.text || string(in.JSON()) != c.json || in.IsEmpty() != (c.content == nil) {
			t.Errorf("%#v gives %q and %s", c.content, in.Text(), in.JSON())
		}
	}
	if !(agent.Output{Content: agent.Failure("no")}).IsError() || agent.TextOutput("Error: no").IsError() {
		t.Error("only a Failure is an error")
	}
}

func TestEveryLiveStateCanShutDown(t *testing.T) {
	for _, state := range []agent.State{
		agent.Created, agent.Initializing, agent.Ready, agent.Running, agent.Executing, agent.Paused, agent.Interrupted,
	} {
		if !state.CanBecome(agent.ShuttingDown) || state.CanBecome(state) ||
			state.CanBecome(agent.Shutdown) || state.IsTerminal() {
			t.Errorf("%s has the wrong moves", state)
		}
	}
	if agent.Shutdown.CanBecome(agent.Ready) || agent.Created.CanBecome(agent.Ready) || !agent.Shutdown.IsTerminal() {
		t.Error("a state was skipped")
	}
}

func TestChildContext(t *testing.T) {
	parent := agent.NewContext(agent.WithSessionID(t.Context(), "s"), "parent")
	parent.Set("n", 1)
	signals, cancel := parent.Subscribe("*")
	child := parent.Child("child")
	child.Set("own", true)
	child.Set("gone", true)
	child.Remove("gone")
	_, local := agent.Get[int](child, "n")
	n, found := agent.Find[int](child, "n")
	if local || !found || n != 1 || child.SessionID != "s" || !slices.Equal(child.Keys(), []string{"own"}) {
		t.Errorf("the child has %v, and finds %d", child.Keys(), n)
	}
	child.TriggerInterrupt()
	if !parent.Interrupted() {
		t.Error("the flag is not shared")
	}
	parent.ClearInterrupt()
	if child.Interrupted() {
		t.Error("the flag stays up")
	}
	published := 0
	for child.Publish("tick", published) == nil {
		published++
	}
	cancel()
	if first := <-signals; published != 1024 || first.Source != "child" || first.Data != 0 {
		t.Errorf("%d signals fitted, from %+v", published, first)
	}
}

func TestRegistryFindsTheBestFirst(t *testing.T) {
	var registry agent.Registry
	add := func(id string, can agent.Capabilities) *agent.Runner {
		return registry.Register(start(t, &scripted{Base: agent.Base{AgentID: id, Can: can}}))
	}
	add("plain", agent.Capabilities{Tags: []string{"sql"}})
	add("stale", agent.Capabilities{Tags: []string{"sql"}})
	add("fast", agent.Capabilities{Tags: []string{"sql", "fast"}, Tools: true})
	if replaced := add("stale", agent.Capabilities{}); replaced == nil || registry.Unregister(replaced) {
		t.Error("the old agent was not replaced")
	}
	for want, need := range map[string]agent.Requirements{
		"plain stale fast ": {},
		"fast plain ":       {Tags: []string{"sql"}, PreferredTags: []string{"fast"}},
		"fast ":             {Tools: true},
		"":                  {Inputs: []string{"image"}},
	} {
		got := ""
		for _, runner := range registry.Find(need) {
			got += runner.Agent().Name() + " "
		}
		if got != want {
			t.Errorf("%+v finds %q, want %q", need, got, want)
		}
	}
}

func TestImageType(t *testing.T) {
	for start, want := range map[string]string{
		"\x89PNG\r\n\x1a\n": "image/png", "\xff\xd8\xff\xe0": "image/jpeg", "GIF89a": "image/gif",
		"RIFF1234WEBPVP8 ": "image/webp", "RIFF1234WAVEfmt ": "", "RIFFWEBP": "", "": "",
	} {
		if got := agent.ImageType([]byte(start)); got != want {
			t.Errorf("%q is %q, want %q", start, got, want)
		}
	}
}
