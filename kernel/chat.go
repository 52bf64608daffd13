package kernel

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/spec"
)

// MaxPrompt is the longest text of a prompt or a cell.
const MaxPrompt = 16 << 20

// Prompt is one task for an agent.
type Prompt struct {
	Agent spec.Ref
	// Edit changes the agent for this prompt alone.
	Edit Edit
	// Session defaults to the caller's current one.
	Session string
	Input   agent.Input
	// Fresh asks the model even if a recording could answer.
	Fresh bool
	// Into names a variable for the answer.
	Into string
}

// Ask answers a prompt with no history, and adds none.
func (k *Kernel) Ask(ctx context.Context, c *Caller, p Prompt) (agent.Output, error) {
	l, rec, err := k.prepare(c, p)
	if err != nil {
		return agent.Output{}, err
	}
	if err := k.inherit(rec, p.Session, l); err != nil {
		return agent.Output{}, err
	}
	out, err := k.run(ctx, l, rec, p.Input)
	if err = cmp.Or(err, rec.keep(rec.take())); err != nil {
		return out, err
	}
	return out, k.finish(ctx, p, l, rec, out, -1)
}

// Chat answers a prompt after the history of a session, and adds the turn to it.
// The turn is stored before [agent.Done] is emitted.
func (k *Kernel) Chat(ctx context.Context, c *Caller, p Prompt) (agent.Output, error) {
	l, rec, err := k.prepare(c, p)
	if err != nil {
		return agent.Output{}, err
	}
	key := c.key(p.Session)
	ctx, leave, err := k.joinQueue(ctx, c, key)
	if err != nil {
		return agent.Output{}, err
	}
	defer leave()
	s, err := k.LoadSession(c, p.Session)
	if err != nil {
		return agent.Output{}, err
	}
	turns := k.recall(c, s, l)
	rec.join(s, l)
	k.nameMissingTools(ctx, c, l, turns)
	k.announceMove(ctx, c, l, turns)

	began := time.Now()
	out, err := k.run(agent.WithSessionID(ctx, key.Name), l, rec, p.Input)
	messages := l.exchange.Messages
	if messages == nil {
		messages = llm.NewExchange(p.Input).Messages
		if out.Content != nil {
			messages = append(messages, &llm.Message{Role: llm.Assistant, Content: out.Text()})
		}
	}
	turn := l.turn(c, began, messages, out.Usage)
	turn.Lasting = k.lasting(c, p, l.inherited)
	switch {
	case agent.IsInterrupt(err):
		turn.Ended = "interrupted"
	case err != nil && (l.exchange.Effects || l.exchange.Messages == nil && len(out.Tools) > 0):
		turn.Ended = "failed"
	case err != nil:
		return out, cmp.Or(rec.keep(rec.take()), err)
	}
	if err = cmp.Or(k.addTurn(ctx, rec, s, key, turn), err); err != nil {
		return out, err
	}
	seen := len(turns)
	if l.exchange.Messages == nil {
		seen = -1
	}
	return out, k.finish(ctx, p, l, rec, out, seen)
}

// Send gives an agent a message, and returns its reply. It adds nothing to the history.
func (k *Kernel) Send(ctx context.Context, c *Caller, to *agent.Runner, message agent.Message) (agent.Output, error) {
	rec, err := k.recorder(c, "", false)
	if err != nil {
		return agent.Output{}, err
	}
	out, err := to.Send(context.WithValue(k.enter(ctx, c), recorderKey{}, rec), message)
	return out, cmp.Or(err, rec.keep(rec.take()))
}

// prepare checks a prompt, and finds its agent.
func (k *Kernel) prepare(c *Caller, p Prompt) (*lead, *recorder, error) {
	if size := len(p.Input.Text()); size > MaxPrompt {
		return nil, nil, agent.InvalidArgument.Errorf("the prompt has %d bytes, and the limit is %d MiB", size, MaxPrompt>>20)
	}
	if err := cmp.Or(checkSessionName(p.Session), checkVariableName(p.Into)); err != nil {
		return nil, nil, err
	}
	l, err := k.lead(c, p.Agent, p.Edit)
	if err != nil {
		return nil, nil, err
	}
	rec, err := k.recorder(c, p.Session, p.Fresh)
	return l, rec, err
}

func (k *Kernel) lead(c *Caller, ref spec.Ref, edit Edit) (*lead, error) {
	runner, err := k.Runner(c, ref)
	if err != nil {
		return nil, err
	}
	l := &lead{runner: runner, definition: Definition(runner)}
	if edit != nil {
		if l.definition, err = k.edited(c, runner, edit); err != nil {
			return nil, err
		}
	}
	if l.definition != nil {
		k.noteKeys(c, l.definition.Choice)
	}
	return l, nil
}

func (k *Kernel) joinQueue(ctx context.Context, c *Caller, key session.Key) (inside context.Context, leave func(), err error) {
	store, err := k.store(c)
	if err != nil {
		return nil, nil, err
	}
	return k.queues.join(ctx, place{store, key})
}

// run takes an input through the agent's runner, and shows the answer.
func (k *Kernel) run(ctx context.Context, l *lead, rec *recorder, in agent.Input) (agent.Output, error) {
	shape, err := llm.NewShape(in)
	if err != nil {
		return agent.Output{}, err
	}
	ctx = context.WithValue(context.WithValue(k.enter(ctx, rec.caller), leadKey{}, l), recorderKey{}, rec)
	out, err := agent.Shown(ctx, func(ctx context.Context) (agent.Output, error) { return l.runner.Run(ctx, in) })
	if err != nil || shape == nil || l.exchange.Messages != nil {
		return out, err
	}
	content, fault, err := shape.Read(ctx, out.Text())
	if fault != "" {
		rec.rejectLast()
		err = agent.RuntimeError.Errorf("the answer of %s does not fit the schema: %s", l.runner.Agent().Name(), fault)
	}
	if err != nil {
		return out, err
	}
	out.Content = content
	return out, nil
}

func (l *lead) turn(c *Caller, began time.Time, messages []*llm.Message, usage agent.Usage) session.Turn {
	return session.Turn{Time: began, Messages: messages, Details: session.Details{
		Agent: l.runner.Agent().ID(), Author: c.id, Setup: l.setup, Usage: usage, Duration: time.Since(began),
	}}
}

// addTurn stores a turn together with the answers that were recorded for it. before is the session
// as it was when the turn began, or nil.
func (k *Kernel) addTurn(ctx context.Context, rec *recorder, before *session.Session, key session.Key, turn session.Turn) error {
	c, life := rec.caller, &lifetime{}
	_ = life.check(before) // the first check only takes note
	cell, stale := c.cellID(), 0
	if cell != "" {
		if err := c.notebook.Claim(k.shelf(c), c.Cell.Cell, key.Name); err != nil {
			return err
		}
	}
	recordings := rec.take()
	var together []session.Recording
	if !rec.shared {
		together = rec.unstored(recordings)
	}
	turn = *turn.Mask(k.masking(c).forStore()) // now, since the notebook compares its prompt with a stored one
	err := k.update(c, key, func(s *session.Session) error {
		if err := life.check(s); err != nil {
			return err
		}
		c.touch(s)
		if cell != "" {
			stale = c.notebook.Add(s, cell, turn)
		} else {
			s.Add(turn)
		}
		return nil
	}, together...)
	if err != nil {
		return agent.SessionError.Errorf("this turn was not stored: %w", err)
	}
	if stale > 0 {
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("%s answered from the old text of this cell. Run the cells below it again to bring them up to date.", Count(stale, "later turn was", "later turns were"))))
	}
	if rec.shared {
		return rec.keep(recordings)
	}
	return rec.addToFile(recordings)
}

// finish hands a stored answer over.
func (k *Kernel) finish(ctx context.Context, p Prompt, l *lead, rec *recorder, out agent.Output, turns int) error {
	asked, replayed := rec.sum().asked, rec.sum().replayed
	if replayed > 0 && asked > 0 {
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("%d of the %d answers in this reply were replayed.", replayed, replayed+asked)))
	}
	agent.Emit(ctx, agent.Done{
		Agent: l.runner.Agent().Name(), Model: l.setup.Model, Usage: out.Usage, Duration: out.Duration,
		Turns: turns, Replayed: replayed > 0 && asked == 0,
	})
	if p.Into == "" {
		return nil
	}
	return k.SetVariable(ctx, rec.caller, p.Into, Public(k, rec.caller, out.JSON()))
}

// Count words a number of things, as in "1 turn" and "2 turns".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
