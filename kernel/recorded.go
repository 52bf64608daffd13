package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/replay"
	"mofa/kernel/session"
)

// recordedModel is the model of one agent's call, seen through the recorder.
type recordedModel struct {
	llm.Model
	*recorder
	lead *lead
	// answers are those that the agent has had, and failed says that its last request got none.
	answers []*session.Recording
	failed  bool
}

func (r *recorder) wrap(l *lead) *recordedModel {
	return &recordedModel{Model: r.kernel.open(r.caller, l), recorder: r, lead: l}
}

// masked returns the model behind its boundary. Requests are recorded as they are sent.
func (m *recordedModel) masked() llm.Model { return maskedModel{m, m.kernel.masking(m.caller)} }

func (m *recordedModel) Complete(ctx context.Context, request *llm.Request) (reply llm.Reply, err error) {
	defer func() { m.failed = err != nil }()
	if !m.stores() && m.setting == (replay.Setting{Mode: replay.Off}) {
		return m.Model.Complete(ctx, request)
	}
	info := m.Info()
	wanted := session.Recording{
		Match:   session.Match{Request: request.Hash(), Model: info.Name, BaseURL: info.BaseURL},
		Default: m.lead.definition.Model == "" && !m.caller.namesDefault(),
	}
	var exact bool
	wanted.Slot, exact = m.claim(wanted.Match)
	if !m.setting.Replays() && !m.reuse || m.fresh && m.since.IsZero() {
		return m.ask(ctx, request, wanted)
	}
	found, err := m.find(wanted)
	if found == nil && err == nil && !exact {
		anySlot := wanted
		anySlot.Slot = session.AnySlot
		found, err = m.find(anySlot)
	}
	switch {
	case err != nil:
		return llm.Reply{}, err
	case found != nil && !found.Time.Before(m.since):
		return m.play(ctx, wanted, found)
	case m.setting.Mode == replay.Only:
		return llm.Reply{}, agent.LLMError.Errorf(
			"replay is set to only, and %s has no answer to this request; something in it has changed, so record it again with replay on",
			cmp.Or(m.setting.File, "the store"))
	}
	return m.ask(ctx, request, wanted)
}

func (m *recordedModel) ask(ctx context.Context, request *llm.Request, made session.Recording) (llm.Reply, error) {
	info, began := m.Info(), time.Now()
	reply, err := m.Model.Complete(ctx, request)
	if info.Unusable != nil { // nothing was sent
		return reply, err
	}
	made.Paid, made.Cost, made.Time = reply.Usage, reply.Cost, time.Now()
	if made.Cost == nil {
		made.Cost = m.kernel.price(info, reply.Usage)
	}
	if err != nil {
		made.Request, made.Failed = "", true
	} else {
		stored := reply
		stored.Message = reply.Message.Mask(m.kernel.masking(m.caller).forStore())
		stored.Cost, stored.Duration = made.Cost, made.Time.Sub(began)
		made.Answer = agent.Encode(stored)
	}
	m.add(&made, made.Cost, 0)
	return reply, err
}

func (m *recordedModel) play(ctx context.Context, made session.Recording, found *session.Recording) (reply llm.Reply, err error) {
	if json.Unmarshal(found.Answer, &reply) != nil || reply.Message == nil {
		return reply, agent.SessionError.Errorf("the recorded answer is damaged; ask anew with --fresh")
	}
	if setup := &m.lead.setup; found.Model != made.Model {
		setup.Model, setup.BaseURL, setup.Borrowed = found.Model, "", true
	}
	if found.Match == made.Match {
		made.Session = found.Session
	}
	made.Model, made.BaseURL, made.Answer, made.Time = found.Model, found.BaseURL, found.Answer, found.Time
	made.Replayed, reply.Replayed = true, true
	if reply.Message.Reasoning != "" {
		agent.Emit(ctx, agent.Reasoning(reply.Message.Reasoning))
	}
	if reply.Message.Content != "" {
		agent.Emit(ctx, agent.Delta(reply.Message.Content))
	}
	m.add(&made, reply.Cost, reply.Duration)
	return reply, nil
}

func (m *recordedModel) add(made *session.Recording, cost *float64, saved time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.made, m.answers = append(m.made, made), append(m.answers, made)
	t := &m.tally
	t.paid.Add(made.Paid)
	if made.Failed {
		return
	}
	if t.asked+t.replayed == 0 {
		t.cost = new(0.0)
	}
	t.cost, t.saved = session.SumCosts(t.cost, cost), t.saved+saved
	if made.Replayed {
		t.replayed++
	} else {
		t.asked++
	}
}

// repeatStride sets the repeats of a request within one row apart from the slots of other rows.
const repeatStride = 1 << 40

// claim returns the slot of a request, and whether only an answer in that very slot will do.
// That is so for a deliberate repeat: in a program, a table or one run of a cell.
func (m *recordedModel) claim(match session.Match) (slot int, exact bool) {
	c, request := m.caller, match.Request+match.Model
	switch {
	case m.slot != nil:
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.repeats == nil {
			m.repeats = map[string]int{}
		}
		earlier := m.repeats[request]
		m.repeats[request]++
		return *m.slot + earlier*repeatStride, earlier == 0 || m.setting.Mode != replay.Only
	case c.Cell == nil: // a program counts anew once it turns replay on
		return c.slots.Claim(request+strconv.FormatBool(m.setting.Replays()), false), true
	}
	earlier := c.Cell.count(request)
	if c.Cell.ID == "" {
		return c.slots.Claim(request, m.fresh), earlier > 0
	}
	return c.slots.Hold(request, c.Cell.ID), earlier > 0
}

// find returns the newest answer that the setting allows, or nil.
func (m *recordedModel) find(wanted session.Recording) (found *session.Recording, err error) {
	if m.setting.File != "" && m.setting.Replays() {
		// Whoever cannot ask, or has no real model, gets the answers that the file's author got.
		standIn := m.setting.Mode == replay.Only || m.Info().Unusable != nil || wanted.Default && wanted.Model == llm.Echo
		found, err = m.kernel.files.find(m.setting, wanted, standIn)
		if err != nil || m.setting.Mode == replay.Only || found != nil && found.Model != wanted.Model {
			return found, err
		}
	}
	store, err := m.store()
	if err != nil {
		return nil, err
	}
	stored, err := store.Recorded(m.key.Scope, wanted.Match)
	if stored != nil && (found == nil || !stored.Time.Before(found.Time)) {
		found = stored
	}
	return found, err
}

// blame rejects the answers of an agent that has failed because of what they said. Those of an
// agent that was stopped, or whose provider or surroundings failed, are still good.
func (m *recordedModel) blame(err error) {
	if !m.failed && (agent.KindOf(err) == agent.LLMError || errors.Is(err, llm.ErrOutOfIterations)) {
		m.reject(m.answers...)
	}
}
