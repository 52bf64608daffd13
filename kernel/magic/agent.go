package magic

import (
	"cmp"
	"slices"
	"strings"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/spec"
)

var (
	tagFlag = flag{"tag", "", "TAG,…", "What the agent is good at, for find and for routing."}
	// traitFlags apply to teams too.
	traitFlags = []flag{tagFlag, {"budget", "", "TOKENS", "Refuse requests once the agent has spent this many tokens. 0 lifts the cap."}}
)

func agentCommand() command {
	settings, asJSON := slices.Concat(modelFlags, traitFlags), []flag{jsonFlag}
	return command{"agent", "Define and choose agents.", []form{
		{doc: "Show the current agent.", flags: asJSON, run: showAgent},
		{verb: "new", args: "NAME", doc: "Define an agent, in place of any of that name, and use it.", flags: settings, run: newAgent},
		{args: "NAME", doc: "The same as new.", body: "the system prompt", flags: settings, run: newAgent},
		{verb: "use", args: "AGENT", doc: "Send prompts to this agent.", run: func(x *call) error { return useAgent(x, x.arg(0)) }},
		{verb: "set", args: "[AGENT]", doc: "Change an agent's settings.", flags: settings, run: setAgent},
		{verb: "list", doc: "List the agents.", flags: asJSON, run: listAgents},
		{verb: "find", doc: "List the agents that have all of these tags.", flags: []flag{tagFlag, jsonFlag}, run: listAgents},
		{verb: "show", args: "[AGENT]", doc: "Show an agent's settings.", flags: asJSON, run: showAgent},
		{verb: "pause", args: "[AGENT]", doc: "Make an agent refuse prompts.", run: onRunner("Paused", (*agent.Runner).Pause)},
		{verb: "resume", args: "[AGENT]", doc: "Make it take prompts again.", run: onRunner("Resumed", (*agent.Runner).Resume)},
		{verb: "rm", args: "AGENT", doc: "Remove an agent.", run: removeAgent},
		{verb: "load", args: "FILE", doc: "Define an agent from an agent.yml, and use it.", run: loadAgent},
		{verb: "save", args: "FILE", doc: "Write the current agent as an agent.yml, without its key.", flags: []flag{forceFlag}, run: saveAgent},
	}}
}

// applySettings applies the model flags and the trait flags.
func (x *call) applySettings(a *spec.Agent) {
	if edit := x.edit(); edit != nil {
		edit(a)
	}
	if a.Budget = x.number("budget", a.Budget); x.has("tag") {
		a.Tags = x.list("tag")
	}
}

func newAgent(x *call) error {
	definition := &spec.Agent{ID: x.arg(0)}
	x.applySettings(definition)
	if system := strings.TrimSpace(x.body); system != "" {
		if x.has("system") {
			return agent.InvalidArgument.Errorf("the body is the system prompt, so leave out --system")
		}
		definition.System = &system
	}
	return define(x, definition)
}

func define(x *call, definition *spec.Agent) error {
	if err := x.k.Define(x.c, definition); err != nil {
		return err
	}
	return useAgent(x, definition.ID)
}

func useAgent(x *call, id string) error {
	if err := x.k.UseAgent(x.c, id); err != nil {
		return err
	}
	x.infof("Using agent %s.", joinText(" on ", id, x.k.ModelName(x.c)))
	return nil
}

func setAgent(x *call) error {
	if len(x.values) == 0 {
		return agent.InvalidArgument.Errorf("say what to set, as in %%agent set --temperature 0; see %%help agent")
	}
	if err := x.k.EditAgent(x.c, x.arg(0), x.applySettings); err != nil {
		return err
	}
	x.infof("Changed agent %s.", cmp.Or(x.arg(0), x.c.Agent()))
	return nil
}

func listAgents(x *call) error {
	t := agent.Table{Columns: []string{"name", "current", "type", "model", "tools", "tags", "state"}, Empty: "No agent has those tags."}
	for _, runner := range x.k.FindAgents(agent.Requirements{Tags: x.list("tag")}) {
		a, kind, model, tools := runner.Agent(), "custom", "", ""
		if d := kernel.Definition(runner); d != nil {
			kind, model, tools = d.Kind(), d.Model, strings.Join(d.Tools, ", ")
		}
		t.Rows = append(t.Rows, []any{a.ID(), x.mark(a.ID() == x.c.Agent()), kind, model, tools, strings.Join(a.Capabilities().Tags, ", "), string(runner.State())})
	}
	return x.show(t)
}

// mark is a tick in a table, and a boolean in JSON.
func (x *call) mark(is bool) any {
	switch {
	case x.has("json"):
		return is
	case is:
		return "✓"
	}
	return ""
}

func showAgent(x *call) error {
	runner, err := x.k.Runner(x.c, spec.Ref{Name: x.arg(0)})
	if err != nil {
		return err
	}
	a, stats := runner.Agent(), runner.Stats()
	fields := []any{"name", a.ID()}
	if d := kernel.Definition(runner); d == nil {
		fields = append(fields, "type", "custom")
	} else {
		model := d.Model
		if a.ID() == x.c.Agent() {
			model = x.k.ModelName(x.c)
		}
		fields = append(fields, "type", d.Kind(), "description", d.Description, "members", d.MemberNames(), "model", model, "base url", d.BaseURL,
			"api key env", d.APIKeyEnv, "system", valueOf(d.System), "temperature", valueOf(d.Temperature), "max tokens", unlessZero(d.MaxTokens),
			"window", unlessZero(d.Window), "max iterations", unlessZero(d.MaxIterations), "budget", unlessZero(d.Budget), "tools", d.Tools)
	}
	return x.showFields(append(fields, "tags", a.Capabilities().Tags, "state", string(runner.State()),
		"calls", stats.Succeeded+stats.Failed, "failed calls", unlessZero(stats.Failed))...)
}

func valueOf[T any](setting *T) any {
	if setting == nil {
		return nil
	}
	return *setting
}

func onRunner(done string, change func(*agent.Runner) error) func(*call) error {
	return func(x *call) error {
		runner, err := x.k.Runner(x.c, spec.Ref{Name: x.arg(0)})
		if err == nil {
			err = change(runner)
		}
		if err == nil {
			x.infof("%s agent %s.", done, runner.Agent().ID())
		}
		return err
	}
}

func removeAgent(x *call) error {
	if !slices.Contains(x.k.AgentIDs(), x.arg(0)) {
		x.infof("There is no agent %s.", x.arg(0))
		return nil
	}
	if err := onRunner("Removed", x.k.Remove)(x); err != nil || x.arg(0) != x.c.Agent() {
		return err
	}
	return useAgent(x, kernel.DefaultAgent)
}

func loadAgent(x *call) error {
	definition, err := x.k.ReadAgent(x.ctx, x.c, x.arg(0))
	if err != nil {
		return err
	}
	return define(x, definition)
}

func saveAgent(x *call) error {
	if err := x.k.SaveAgent(x.ctx, x.c, x.destination(x.arg(0))); err != nil {
		return err
	}
	x.infof("Saved agent %s to %s.", x.c.Agent(), x.arg(0))
	return nil
}
