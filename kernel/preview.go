package kernel

import (
	"context"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/spec"
)

// Preview is the next request of a session, but for its prompt.
type Preview struct {
	Agent, Session string
	// Model is empty when none is configured.
	Model string
	Turns int
	// Request is nil for an agent that is given no history: a team or a custom agent.
	Request *llm.Request
}

// Preview returns what the current agent would send next in a session, the current one for "".
// It runs the agent on a model that only takes note, so it cannot differ from the real request.
func (k *Kernel) Preview(ctx context.Context, c *Caller, name string) (Preview, error) {
	l, err := k.lead(c, spec.Ref{}, nil)
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{Agent: l.runner.Agent().ID(), Session: c.key(name).Name}
	s, err := k.LoadSession(c, name)
	if err != nil || !l.hasModel() {
		return preview, err
	}
	turns := k.recall(c, s, l)
	model := &noteTaker{Model: k.open(c, l)}
	converser, err := k.assemble(c, l, maskedModel{model, k.masking(c)})
	if err != nil {
		return preview, err
	}
	if _, err := converser.Converse(ctx, l.history, agent.Input{}); model.request == nil {
		return preview, err
	}
	model.request.Messages = model.request.Messages[:len(model.request.Messages)-1]
	preview.Model, preview.Turns, preview.Request = l.setup.Model, len(turns), model.request
	return preview, nil
}

type noteTaker struct {
	llm.Model
	request *llm.Request
}

func (m *noteTaker) Complete(_ context.Context, request *llm.Request) (llm.Reply, error) {
	m.request = request
	return llm.Reply{}, agent.ErrInterrupted
}
