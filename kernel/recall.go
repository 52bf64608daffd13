package kernel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/session"
	"mofa/kernel/spec"
	"mofa/kernel/tool"
)

// recall gives l the history and the setup of a session, and returns the turns of that history.
func (k *Kernel) recall(c *Caller, name string, l *lead) ([]*session.Turn, error) {
	seen, err := k.recallSetup(c, name, l)
	if len(seen) == 0 {
		return nil, err
	}
	turns := session.Window(session.Context(seen), l.definition.Window)
	l.history = session.Messages(turns)
	return turns, nil
}

// recallSetup gives l the setup of a session, and returns the turns that the caller sees.
// An agent that no single model backs gets neither.
func (k *Kernel) recallSetup(c *Caller, name string, l *lead) ([]*session.Turn, error) {
	s, err := k.LoadSession(c, name)
	if err != nil || l.definition == nil || l.definition.IsTeam() {
		return nil, err
	}
	seen := c.seen(s)
	// The seat's own turns do not count, or a flag would outlast its cell. Nor does who summarised.
	for _, t := range slices.Backward(seen) {
		setup := t.Setup
		if t.Lasting != nil && c.notebook.Owns(t) {
			setup = *t.Lasting
		}
		if t.Author != c.id && t.Covers == nil && setup.Model != "" {
			l.inherited = setup
			break
		}
	}
	return seen, nil
}

// lasting returns the setup that a cell would have had without its flags, or nil if it has none.
func (k *Kernel) lasting(c *Caller, p Prompt, inherited session.Setup) *session.Setup {
	if c.cellID() == "" || p.Edit == nil && p.Agent == (spec.Ref{}) {
		return nil
	}
	l, err := k.lead(c, spec.Ref{}, nil)
	if err != nil || l.definition == nil || l.definition.IsTeam() {
		return &session.Setup{}
	}
	l.inherited = inherited
	k.open(c, l)
	return &l.setup
}

// inherit gives l the setup of a session without its history, so that a question on the side of a
// local conversation stays local.
func (k *Kernel) inherit(rec *recorder, name string, l *lead) (err error) {
	if !rec.elsewhere {
		_, err = k.recallSetup(rec.caller, name, l)
	}
	return err
}

// nameMissingTools tells a user who has just taken a session up which of its tools the agent lacks.
func (k *Kernel) nameMissingTools(ctx context.Context, c *Caller, l *lead, turns []*session.Turn) {
	if len(turns) == 0 || turns[len(turns)-1].Author == c.id {
		return
	}
	tools, _ := k.toolsOf(c, l.definition) // the call reports this error
	known, missing := tool.Names(tools), []string{}
	for _, m := range l.history {
		if m.Tool != "" && !slices.Contains(known, m.Tool) {
			known, missing = append(known, m.Tool), append(missing, m.Tool)
		}
	}
	if len(missing) > 0 {
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("This session used tools that the agent does not have now: %s. Give them with %%tool add, or -T.", strings.Join(missing, ", "))))
	}
}
