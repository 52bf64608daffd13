package session

import (
	"context"
	"errors"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/run"
	"mofa/kernel/secret"
)

const (
	// SummaryPrompt opens the turn that holds a summary.
	SummaryPrompt       = "Summarise our conversation so far."
	summaryInstructions = "Summarise the conversation below so that it can be continued from your summary alone. " +
		"Keep names, numbers, decisions, results of tools and open questions. Reply with the summary only."
	// smallestPiece is the length below which a text that overflows the model is not split further.
	smallestPiece = 2000
)

// ToCompact returns those of a context's turns that a summary would cover, if the last keep stay.
func ToCompact(turns []*Turn, keep int) []*Turn {
	turns = turns[:max(0, len(turns)-keep)]
	if len(turns) == 1 && turns[0].Covers != nil {
		return nil
	}
	return turns
}

// Covered returns the numbers of the turns that a summary of these stands for.
func Covered(turns []*Turn) (numbers []int) {
	for _, t := range turns {
		numbers = append(append(numbers, t.Covers...), t.Number)
	}
	return numbers
}

// Summariser has a model sum up turns.
type Summariser struct {
	Model llm.Model
	// Settings are the agent's. Those that shape only its answers, such as the token limit, are not used.
	Settings llm.Settings
	// Masker is applied before a text is split, which could cut a secret in two.
	Masker secret.Masker

	usage agent.Usage
}

// Summarise returns a summary of some turns. It shows none of it.
func (s *Summariser) Summarise(ctx context.Context, turns []*Turn) (agent.Output, error) {
	summary, err := s.summarise(agent.Without(ctx, agent.IsSpeech), "", s.Masker.Text(Transcript(Messages(turns))))
	if err != nil {
		return agent.Output{Usage: s.usage}, err
	}
	return agent.Output{Content: agent.Text(summary), Usage: s.usage}, nil
}

// summarise returns a summary of text. earlier summarises what came before it. A text that is too long for
// the model is summarised in halves.
func (s *Summariser) summarise(ctx context.Context, earlier, text string) (string, error) {
	// The instruction comes last, or a small model would continue the transcript instead.
	prompt := &llm.Message{Role: llm.User, Content: earlier + text + "\n\n" + SummaryPrompt}
	request := llm.Request{System: summaryInstructions, Messages: []*llm.Message{prompt}}
	request.Headers, request.Options, request.Reasoning = s.Settings.Headers, s.Settings.Options, s.Settings.Reasoning
	reply, err := llm.Ask(ctx, s.Model, request)
	s.usage.Add(reply.Usage)
	// A text that only just fits leaves no room for its summary.
	tooLong := errors.Is(err, llm.ErrContextOverflow) || reply.Finish == llm.TokenLimit
	switch half := len(text) / 2; {
	case tooLong && len(text) > smallestPiece:
		first, err := s.summarise(ctx, earlier, strings.ToValidUTF8(text[:half], ""))
		if err != nil {
			return "", err
		}
		before := "**Summary of what came before**\n\n" + first + "\n\n"
		return s.summarise(ctx, before, strings.ToValidUTF8(text[half:], ""))
	case err != nil:
		return "", err
	case reply.Finish != "" || strings.TrimSpace(reply.Message.Content) == "":
		run.Current(ctx).RejectAnswers()
		const text = "%s did not finish the summary, so the session is as it was; try another model"
		return "", agent.LLMError.Errorf(text, s.Model.Info().Name)
	}
	return reply.Message.Content, nil
}
