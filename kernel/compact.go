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
	l, rec, err := k.prepare(ctx, c, &Prompt{})
	if err != nil {
		return 0, err
	}
	if l.definition == nil || l.definition.IsTeam() {
		l.definition = &spec.Agent{}
	}
	ctx, leave, err := k.joinQueue(ctx, c, c.key(""))
	if err != nil {
		return 0, err
	}
	defer leave()
	l.definition = &spec.Agent{Choice: l.definition.Choice, System: l.definition.System} // with no window
	turns, err := k.recall(c, "", l)
	if turns = turns[:max(0, len(turns)-keep)]; err != nil || len(turns) == 0 || len(turns) == 1 && turns[0].Covers != nil {
		return 0, err
	}

	began := time.Now()
	s := summariser{model: rec.wrap(l)}
	quiet := agent.Without(ctx, func(event agent.Event) bool {
		return isSpeech(event) || event == agent.Notice(llm.TokenLimit.Explain()) // a cut summary is not used
	})
	summary, err := s.summarise(quiet, "", session.Transcript(session.Messages(turns)))
	if err != nil {
		return 0, cmp.Or(rec.keep(rec.take()), err)
	}
	turn := l.turn(c, began, []*llm.Message{{Role: llm.User, Content: summaryPrompt}, {Role: llm.Assistant, Content: summary}}, s.Usage)
	for _, t := range turns {
		turn.Covers = append(append(turn.Covers, t.Covers...), t.Number)
	}
	return len(turns), k.addTurn(ctx, rec, c.key(""), turn)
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
