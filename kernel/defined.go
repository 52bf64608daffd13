package kernel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/react"
	"mofa/kernel/session"
	"mofa/kernel/spec"
	"mofa/kernel/team"
)

// maxDepth is how deep agents may call agents, through tools too.
const maxDepth = 16

// defined is an agent that a user has defined. For each call it puts the real agent together,
// from its definition and the caller's environment.
type defined struct {
	agent.Base
	agent.Plugins
	kernel     *Kernel
	definition atomic.Pointer[spec.Agent]

	mu     sync.Mutex
	budget *llm.Budget
}

func (k *Kernel) start(definition *spec.Agent) *agent.Runner {
	d := &defined{Base: agent.Base{AgentID: definition.ID, AgentName: definition.Name}, kernel: k, budget: &llm.Budget{}}
	d.redefine(definition)
	runner, _ := agent.NewRunner(context.Background(), d) // its Initialize does nothing
	return runner
}

func (d *defined) redefine(definition *spec.Agent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.definition.Store(definition)
	if definition.Budget == d.budget.Limit {
		return
	}
	d.UnregisterPlugin(d.budget.ID())
	if d.budget = d.budget.WithLimit(definition.Budget); definition.Budget > 0 {
		_ = d.RegisterPlugin(d.budget) // its id was freed just above
	}
}

func (d *defined) Capabilities() agent.Capabilities {
	definition := d.definition.Load()
	base := agent.Base{Can: agent.Capabilities{Tags: definition.Tags}}
	switch {
	case definition.IsTeam():
		return (&team.Team{Base: base}).Capabilities()
	case definition.Type == spec.ReAct:
		return llm.Capabilities(base.Can, spec.ReAct)
	}
	return llm.Capabilities(base.Can, "direct")
}

// lead is the part of a call that concerns only its outermost agent.
type lead struct {
	runner *agent.Runner
	// definition has the cell's flags applied. It is nil for a custom agent.
	definition *spec.Agent
	// inherited is the setup of the session that is being continued.
	inherited session.Setup
	history   []*llm.Message
	// task, when set, takes the place of answering, under the agent's pause and budget.
	task func(context.Context) (agent.Output, error)

	// The agent fills these in, if a model backs it.
	setup    session.Setup
	exchange llm.Exchange
}

// hasModel reports whether a single model backs the agent.
func (l *lead) hasModel() bool { return l.definition != nil && !l.definition.IsTeam() }

func (l *lead) system() string { return *cmp.Or(l.definition.System, &l.inherited.System) }

type (
	leadKey  struct{}
	depthKey struct{}
)

func (d *defined) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	depth, _ := ctx.Value(depthKey{}).(int)
	if depth >= maxDepth {
		return agent.Output{}, agent.RuntimeError.Errorf("agents have called agents %d deep at %s; look for a tool that calls its own agent", maxDepth, d.Name())
	}
	l, _ := ctx.Value(leadKey{}).(*lead)
	rec, _ := ctx.Value(recorderKey{}).(*recorder)
	if rec == nil {
		return agent.Output{}, agent.RuntimeError.Errorf("agent %s needs a caller; run it with Kernel.Ask or Kernel.Chat", d.Name())
	}
	if l == nil || l.runner.Agent() != agent.Agent(d) {
		l = &lead{definition: d.definition.Load(), inherited: rec.inherited}
	}
	ctx = ctx.With(context.WithValue(context.WithValue(ctx.Context, leadKey{}, nil), depthKey{}, depth+1))
	if l.task != nil {
		return l.task(ctx)
	}
	if l.definition.IsTeam() {
		members, err := d.kernel.members(rec.caller, l.definition)
		if err != nil {
			return agent.Output{}, err
		}
		return (&team.Team{Base: d.Base, Mode: team.Mode(l.definition.Type), Members: members}).Execute(ctx, in)
	}
	model := rec.wrap(l)
	converser, err := d.kernel.assemble(rec.caller, l, model.masked())
	if err != nil {
		return agent.Output{}, err
	}
	l.exchange, err = converser.Converse(ctx, l.history, in)
	model.blame(err)
	return l.exchange.Output, err
}

// assemble returns the agent that a definition describes, on a model.
func (k *Kernel) assemble(c *Caller, l *lead, model llm.Model) (llm.Converser, error) {
	d := l.definition
	tools, err := k.toolsOf(c, d)
	if err != nil {
		return nil, err
	}
	assembled := llm.Agent{
		Base: agent.Base{AgentID: d.ID, AgentName: d.Name}, Model: model, System: l.setup.System, Tools: tools,
		Temperature: d.Temperature, MaxTokens: d.MaxTokens, MaxIterations: d.MaxIterations,
	}
	if d.Type == spec.ReAct {
		return &react.Agent{Agent: assembled, Verbose: !d.Quiet}, nil
	}
	return &assembled, nil
}

func (k *Kernel) members(c *Caller, definition *spec.Agent) (members []*agent.Runner, err error) {
	for _, ref := range definition.Members {
		member, err := k.Runner(c, ref)
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}
