package kernel

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/spec"
)

const (
	summaryPrompt       = "Summarise our conversation so far."
	summaryInstructions = "Summarise the conversation below so that it can be continued from your summary alone. " +
		"Keep names, numbers, decisions, results of tools and open questions. Reply with the summary only."
	// smallestPiece is the length below which a text that overflows the model is not split further.
	smallestPiece = 2000
)

// Compact has the current agent's model summarise all but the last keep turns of the current
// session. The summary stands in for them in requests, and they stay in the store.
// It returns how many turns the summary covers.
func (k *Kernel) Compact(ctx context.Context, c *Caller, keep int) (int, error) {
	l, rec, err := k.prepare(c, Prompt{})
	if err != nil {
		return 0, err
	}
	if !l.hasModel() {
		l.definition = &spec.Agent{}
	}
	ctx, leave, err := k.joinQueue(ctx, c, c.key(""))
	if err != nil {
		return 0, err
	}
	defer leave()
	s, err := k.LoadSession(c, "")
	if err != nil {
		return 0, err
	}
	l.definition = &spec.Agent{Choice: l.definition.Choice, System: l.definition.System} // with no window
	turns := k.recall(c, s, l)
	turns = turns[:max(0, len(turns)-keep)]
	if len(turns) == 0 || len(turns) == 1 && turns[0].Covers != nil {
		return 0, nil
	}
	rec.join(s, l)
	k.announceMove(ctx, c, l, turns)

	began := time.Now()
	l.task = func(ctx context.Context) (agent.Output, error) {
		writer := summariser{model: rec.wrap(l).masked()}
		// A secret is masked before the text is split, which could cut it in two.
		text := k.masking(c).forModel().Text(session.Transcript(session.Messages(turns)))
		summary, err := writer.summarise(ctx, "", text)
		return agent.Output{Content: agent.Text(summary), Usage: writer.Usage}, err
	}
	if Definition(l.runner) == nil { // a custom agent has no model, so the default agent writes the summary
		l.runner = k.start(&spec.Agent{ID: DefaultAgent})
	}
	quiet := agent.Without(ctx, func(event agent.Event) bool {
		return isSpeech(event) || event == agent.Notice(llm.TokenLimit.Explain()) // a cut summary is not used
	})
	out, err := k.run(quiet, l, rec, agent.Input{})
	if err != nil {
		return 0, cmp.Or(rec.keep(rec.take()), err)
	}
	messages := []*llm.Message{{Role: llm.User, Content: summaryPrompt}, {Role: llm.Assistant, Content: out.Text()}}
	turn := l.turn(c, began, messages, out.Usage)
	for _, t := range turns {
		turn.Covers = append(append(turn.Covers, t.Covers...), t.Number)
	}
	return len(turns), k.addTurn(ctx, rec, s, c.key(""), turn)
}

type summariser struct {
	llm.Exchange
	model llm.Model
}

// summarise returns a summary of text, which follows what earlier summarises. A text that is too
// long for the model, as it is when compacting is needed most, is taken in halves.
func (s *summariser) summarise(ctx context.Context, earlier, text string) (string, error) {
	// A small model carries a transcript on, unless the task comes last.
	prompt := &llm.Message{Role: llm.User, Content: earlier + text + "\n\n" + summaryPrompt}
	reply, err := s.Ask(ctx, s.model, &llm.Request{System: summaryInstructions, Messages: []*llm.Message{prompt}})
	// A text that only just fits leaves no room for its summary.
	tooLong := errors.Is(err, llm.ErrContextOverflow) || reply.Finish == llm.TokenLimit
	switch {
	case tooLong && len(text) > smallestPiece:
		first, err := s.summarise(ctx, earlier, strings.ToValidUTF8(text[:len(text)/2], ""))
		if err != nil {
			return "", err
		}
		return s.summarise(ctx, "**Summary of what came before**\n\n"+first+"\n\n", strings.ToValidUTF8(text[len(text)/2:], ""))
	case err != nil:
		return "", err
	case reply.Finish != "" || strings.TrimSpace(reply.Message.Content) == "":
		return "", agent.LLMError.Errorf("%s did not finish the summary, so the session is as it was; try another model", s.model.Info().Name)
	}
	return reply.Message.Content, nil
}
