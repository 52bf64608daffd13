package calls

import (
	"cmp"
	"context"
	"encoding/json"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/spec"
	"mofa/kernel/table"
)

// reference points to an agent: one of the kernel by its name, one that the client holds by its
// handle, or else a definition.
type reference struct {
	Name, Runner string
	Spec         *spec.Agent
	// Functions, Helpers and Members complete Spec.
	Functions        []function
	Helpers, Members []reference
}

func (x *call) resolve(r reference) (ref spec.Ref, err error) {
	switch {
	case r.Runner != "":
		ref.Runner, err = held[*agent.Runner](x.client, r.Runner)
		return ref, err
	case r.Spec == nil:
		return spec.Ref{Name: r.Name}, nil
	}
	for _, f := range r.Functions {
		r.Spec.OwnTools = append(r.Spec.OwnTools, f.tool(x.client, nil))
	}
	if r.Spec.Helpers, err = x.resolveAll(r.Helpers); err == nil {
		r.Spec.Members, err = x.resolveAll(r.Members)
	}
	return spec.Ref{Spec: r.Spec}, err
}

func (x *call) resolveAll(references []reference) (refs []spec.Ref, err error) {
	for _, r := range references {
		ref, err := x.resolve(r)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// task is what ask, chat and map have in common.
type task struct {
	Agent  reference
	Input  content
	Attach []string
	// Schema is a JSON Schema, its short form or a file.
	Schema string
	// Check is the client's object that holds answers to the user's type, or 0.
	Check int
	Fresh bool
	// Read says how to read the files.
	Read table.Options
}

func (x *call) prompt(ctx context.Context, t task) (p kernel.Prompt, err error) {
	p = kernel.Prompt{Session: x.Session, Fresh: t.Fresh}
	if p.Agent, err = x.resolve(t.Agent); err != nil {
		return p, err
	}
	x.runner.Store(p.Agent.Runner)
	if p.Input.Content, err = t.Input.read(); err != nil {
		return p, err
	}
	if p.Input.Attachments, err = x.Kernel.Files(x.caller).Attach(ctx, t.Attach, t.Read); err != nil {
		return p, err
	}
	if t.Check != 0 {
		p.Input.Check = x.checkBy(t.Check)
	}
	p.Input.Schema, err = x.Kernel.Files(x.caller).Schema(t.Schema)
	return p, err
}

// checkBy returns a check that one of the client's objects makes.
func (c *client) checkBy(target int) agent.Check {
	return func(ctx context.Context, answer json.RawMessage) (refusal string, err error) {
		err = c.callBack(ctx, "check", target, answer, &refusal)
		return refusal, err
	}
}

func ask(ctx context.Context, x *call, t task) (any, error) {
	p, err := x.prompt(ctx, t)
	if err != nil {
		return nil, err
	}
	answer := x.Kernel.Ask
	if x.Op == "chat" {
		answer = x.Kernel.Chat
	}
	return x.outcome(answer(ctx, x.caller, p))
}

// outcome returns an output, and none for a failure that left nothing.
func (x *call) outcome(result kernel.Result, err error) (any, error) {
	out := result.Output
	if err != nil && out.Content == nil && len(out.Tools) == 0 {
		return nil, err
	}
	return writeOutput(kernel.Public(x.Kernel, x.caller, out)), err
}

// checkAgent reports what would keep an agent from answering. It makes no request.
func checkAgent(_ context.Context, x *call, r reference) (any, error) {
	ref, err := x.resolve(r)
	if err != nil || ref.Spec == nil {
		return nil, err
	}
	err = x.Kernel.Validate(x.caller, ref.Spec)
	if err != nil && x.Memory == "" && ref.Spec.Model == "" {
		// A stored session brings its own model.
		if s, _ := x.sessions().Load(x.Session); s != nil && s.Summary().Model != "" {
			return nil, ref.Spec.Check()
		}
	}
	if err != nil {
		return nil, agent.ConfigError.Errorf("%w", err)
	}
	return nil, nil
}

func readAgent(ctx context.Context, x *call, path string) (any, error) {
	definition, err := x.Kernel.ReadAgent(ctx, x.caller, path)
	if err != nil {
		return nil, err
	}
	return object{"spec": definition, "members": definition.MemberNames()}, nil
}

func findAgent(_ context.Context, x *call, name string) (any, error) {
	runner, err := x.Kernel.Runner(x.caller, spec.Ref{Name: name})
	if err != nil {
		return nil, err
	}
	return object{"id": runner.Agent().ID(), "name": cmp.Or(runner.Agent().Name(), name)}, nil
}

// publishAgent makes an agent one of the kernel, and returns its id.
func publishAgent(_ context.Context, x *call, r reference) (any, error) {
	ref, err := x.resolve(r)
	switch {
	case err != nil:
		return nil, err
	case ref.Spec != nil:
		return ref.Spec.ID, x.Kernel.Define(x.caller, ref.Spec)
	case ref.Runner != nil:
		return ref.Runner.Agent().ID(), x.Kernel.Adopt(ref.Runner)
	}
	return ref.Name, nil // it is the kernel's already
}
