package kernel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/spec"
	"mofa/kernel/tool"
)

// recall gives l the history and the setup of a session, and returns the turns of that history.
// An agent that no single model backs gets no history.
func (k *Kernel) recall(c *Caller, s *session.Session, l *lead) []*session.Turn {
	seen := c.seen(s)
	l.inherited = c.setupOf(s, seen)
	if len(seen) == 0 || !l.hasModel() {
		return nil
	}
	turns := session.Window(session.Context(seen), l.definition.Window)
	l.history = session.Messages(turns)
	return turns
}

func (c *Caller) setupOf(s *session.Session, seen []*session.Turn) session.Setup {
	return s.Setup(seen, session.Reader{Author: c.id, Owns: c.notebook.Owns})
}

// lasting returns the setup that a cell would have had without its flags, or nil if it has none.
func (k *Kernel) lasting(c *Caller, p Prompt, inherited session.Setup) *session.Setup {
	if c.Cell == nil || p.Edit == nil && p.Agent == (spec.Ref{}) {
		return nil
	}
	l, err := k.lead(c, spec.Ref{}, nil)
	if err != nil || !l.hasModel() {
		return &session.Setup{}
	}
	l.inherited = inherited
	k.open(c, l)
	return &l.setup
}

// inherit gives l the setup of a session without its history, so that a question on the side of a
// local conversation stays local.
func (k *Kernel) inherit(rec *recorder, name string, l *lead) error {
	if rec.shared {
		return nil
	}
	s, err := k.LoadSession(rec.caller, name)
	l.inherited = rec.caller.setupOf(s, rec.caller.seen(s))
	rec.join(s, l)
	return err
}

// join notes the session that an operation is in. If the outermost agent goes by the session's
// model, so do the agents below it.
func (r *recorder) join(s *session.Session, l *lead) {
	if !r.shared {
		_ = r.life.check(s) // the first check only takes note
	}
	if !l.hasModel() || l.definition.Choice == (llm.Choice{}) {
		r.inherited = l.inherited
		r.inherited.System = ""
	}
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
