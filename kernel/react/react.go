// Package react is the ReAct agent: it thinks, acts and observes in plain text, so it can use
// tools with a model that has no tool calls of its own.
package react

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/tool"
)

// DefaultIterations is how many requests the agent makes for one task, at most.
const DefaultIterations = 10

// Agent has the settings of an LLM agent. Its steps come back in [agent.Output.Steps].
type Agent struct {
	llm.Agent
	// Verbose shows each step as it is taken.
	Verbose bool
}

// Capabilities implements [agent.Agent].
func (a *Agent) Capabilities() agent.Capabilities { return llm.Capabilities(a.Can, "react") }

// Execute works on a task with no history.
func (a *Agent) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	exchange, err := a.Converse(ctx, nil, in)
	return exchange.Output, err
}

// Converse implements [llm.Converser]. The exchange records actions as tool calls, so that any
// other agent can continue the session.
func (a *Agent) Converse(ctx context.Context, history []*llm.Message, in agent.Input) (llm.Exchange, error) {
	exchange, shape, err := llm.Begin(in)
	if err != nil {
		return exchange, err
	}
	run := &run{Agent: a, Exchange: exchange}
	request := &llm.Request{
		System: shape.Instruct(a.instructions()), Temperature: a.Temperature, MaxTokens: a.MaxTokens,
		Messages: slices.DeleteFunc(slices.Concat(history, run.Messages), (*llm.Message).IsToolTraffic),
	}
	limit := cmp.Or(a.MaxIterations, DefaultIterations)
	for range limit {
		reply, err := run.Ask(llm.WithoutDeltas(ctx), a.Model, request)
		if err != nil {
			return run.Exchange, err
		}
		move := parse(reply.Message.Content)
		response, err := run.take(ctx, move, shape)
		if response == nil || err != nil {
			return run.Exchange, err
		}
		request.Messages = append(request.Messages, &llm.Message{Role: llm.Assistant, Content: move.text}, response)
	}
	return run.Exchange, llm.OutOfIterations(a.Name(), limit)
}

func (a *Agent) instructions() string {
	var text strings.Builder
	text.WriteString(strings.TrimLeft(a.System+"\n\n", "\n"))
	text.WriteString("Work step by step. Start each reply with\nThought: what you need next\n")
	if len(a.Tools) > 0 {
		text.WriteString("To use a tool, follow that with one line, and stop to wait for its Observation:\n")
		text.WriteString("Action: TOOL[its arguments as a JSON object]\n")
	}
	text.WriteString("When you know the answer, end with\nFinal Answer: the answer\n")
	for _, t := range a.Tools {
		fmt.Fprintf(&text, "\nTool %s: %s\nArguments: %s\n", t.Name, t.Description, t.Parameters())
	}
	return text.String()
}

// run is the work on one task.
type run struct {
	*Agent
	llm.Exchange
}

// take carries out a move, and returns what to tell the model, or nil after the final answer.
func (r *run) take(ctx context.Context, m move, shape *llm.Shape) (*llm.Message, error) {
	if m.thought != "" {
		r.step(ctx, agent.Thought, m.thought)
	}
	switch {
	case m.tool != "":
		return r.act(ctx, m)
	case !m.final:
		return &llm.Message{Role: llm.User, Content: "Go on, with either 'Action: TOOL[arguments]' or 'Final Answer: the answer'."}, nil
	}
	content, correction, err := shape.Accept(ctx, m.answer)
	if content != nil {
		r.step(agent.Muted(ctx), agent.FinalAnswer, m.answer) // it is shown as the answer
		r.Content, r.Messages = content, append(r.Messages, &llm.Message{Role: llm.Assistant, Content: m.answer})
	}
	return correction, err
}

func (r *run) act(ctx context.Context, m move) (*llm.Message, error) {
	r.step(ctx, agent.Action, m.tool+"["+m.input+"]")
	call := tool.Call{ID: "call_" + uuid.NewString()[:8], Name: m.tool, Arguments: arguments(r.Agent.Tools, m)}
	calling := ctx
	if r.Verbose {
		calling = tool.Unannounced(ctx) // the steps say the same
	}
	results, err := r.RunCalls(calling, r.Agent.Tools, &llm.Message{Role: llm.Assistant, Content: m.thought, Calls: []tool.Call{call}})
	r.step(ctx, agent.Observation, results[0].Content)
	return &llm.Message{Role: llm.User, Content: "Observation: " + results[0].Content, Attachments: results[0].Attachments}, err
}

func (r *run) step(ctx context.Context, kind agent.StepType, content string) {
	step := agent.Step{Type: kind, Content: content, Number: len(r.Steps) + 1, Time: time.Now()}
	r.Steps = append(r.Steps, step)
	if r.Verbose {
		agent.Emit(ctx, step)
	}
}
