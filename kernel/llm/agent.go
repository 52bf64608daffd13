package llm

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// DefaultIterations is how many requests an agent makes for one prompt, at most.
const DefaultIterations = 20

// Agent answers with a model, and runs the tools that the model calls until it has an answer.
// It keeps no state, so it takes calls concurrently.
type Agent struct {
	agent.Base
	Model  Model
	System string
	Tools  []*tool.Tool
	// Temperature and MaxTokens are left to the provider unless they are set.
	Temperature *float64
	MaxTokens   int
	// MaxIterations defaults to [DefaultIterations].
	MaxIterations int
}

// Converser is an agent that can take earlier messages into account.
type Converser interface {
	agent.Agent
	// Converse answers in after history. Beside an error too, it returns what there is so far.
	Converse(ctx context.Context, history []*Message, in agent.Input) (Exchange, error)
}

// Exchange is what came of one prompt.
type Exchange struct {
	agent.Output
	// Messages start with the prompt, and give each call its result.
	Messages []*Message
	// Effects says that a tool has run, so the exchange is worth keeping even if it failed.
	Effects bool
}

// NewExchange starts an exchange with its prompt.
func NewExchange(in agent.Input) Exchange {
	return Exchange{Messages: []*Message{{Role: User, Content: in.Text(), Attachments: in.Attachments}}}
}

// Begin is like [NewExchange], for an input that a model is about to get: the bytes of an image become
// an attachment, and those that no model can read are refused. It also returns the answer's shape.
func Begin(in agent.Input) (Exchange, *Shape, error) {
	prompt, err := tool.ResultOf("the input", in.Content)
	if err != nil {
		return NewExchange(in), nil, agent.InvalidArgument.Errorf("%w", err)
	}
	in.Content, in.Attachments = agent.Text(prompt.Text), slices.Concat(prompt.Images, in.Attachments)
	shape, err := NewShape(in)
	return NewExchange(in), shape, err
}

// RunCalls runs the calls of an assistant's message, and adds it with their results.
func (e *Exchange) RunCalls(ctx context.Context, tools []*tool.Tool, message *Message) (results []*Message, err error) {
	batch, err := tool.RunAll(ctx, tools, message.Calls)
	for _, use := range batch.Uses {
		result := &Message{Role: ToolResult, CallID: use.ID, Tool: use.Name, Content: use.Output, Attachments: use.Images}
		if use.Error != "" {
			result.Content, result.Failed = "Error: "+use.Error, true
		}
		results = append(results, result)
		e.Usage.Add(use.Usage)
	}
	e.Messages = append(append(e.Messages, message), results...)
	e.Tools, e.Effects = append(e.Tools, batch.Uses...), e.Effects || batch.Started
	return results, err
}

// Capabilities adds what every LLM agent can do to those that it was given.
func (a *Agent) Capabilities() agent.Capabilities { return Capabilities(a.Can, "direct") }

// Capabilities returns can, with what any agent that is backed by a model can do.
func Capabilities(can agent.Capabilities, strategy string) agent.Capabilities {
	can.Inputs, can.Outputs = []string{"text", "json", "image"}, []string{"text", "json"}
	can.Strategies = []string{strategy}
	can.Streaming, can.Conversation, can.Tools, can.Concurrent = true, true, true, true
	return can
}

// Execute answers with no history.
func (a *Agent) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	exchange, err := a.Converse(ctx, nil, in)
	return exchange.Output, err
}

// Converse implements [Converser].
func (a *Agent) Converse(ctx context.Context, history []*Message, in agent.Input) (Exchange, error) {
	exchange, shape, err := Begin(in)
	if err != nil {
		return exchange, err
	}
	request := &Request{
		System: shape.Instruct(a.System), Messages: slices.Concat(history, exchange.Messages),
		Tools: a.Tools, Temperature: a.Temperature, MaxTokens: a.MaxTokens, Schema: in.Schema,
	}
	asking := ctx
	if shape != nil {
		asking = WithoutDeltas(ctx) // a draft may yet be turned down
	}
	limit := cmp.Or(a.MaxIterations, DefaultIterations)
	for range limit {
		reply, err := exchange.Ask(asking, a.Model, request)
		if err != nil {
			if reply.Message != nil && reply.Message.Content != "" {
				exchange.Content = agent.Text(reply.Message.Content)
				exchange.Messages = append(exchange.Messages, &Message{Role: Assistant, Content: reply.Message.Content})
			}
			return exchange, err
		}
		message := reply.Message
		if len(message.Calls) > 0 {
			results, err := exchange.RunCalls(ctx, a.Tools, message)
			if err != nil {
				return exchange, err
			}
			request.Messages = append(append(request.Messages, message), results...)
			continue
		}
		if message.Content == "" && !exchange.Effects {
			return exchange, agent.LLMError.Errorf("%s sent an empty reply%s", a.Model.Info().Name, reply.Finish.because())
		}
		content, correction, err := shape.Accept(ctx, message.Content)
		if err != nil {
			return exchange, err
		}
		if correction == nil {
			exchange.Content, exchange.Messages = content, append(exchange.Messages, message)
			return exchange, nil
		}
		request.Messages = append(request.Messages, message, correction)
	}
	return exchange, OutOfIterations(a.Name(), limit)
}

// ErrOutOfIterations is the cause of [OutOfIterations].
var ErrOutOfIterations = errors.New("no answer")

// OutOfIterations is the error of an agent that reached its limit of requests.
func OutOfIterations(name string, limit int) error {
	return agent.RuntimeError.Errorf("agent %s had %w after %d requests; tell it to go on, or raise the limit with --max-iterations",
		name, ErrOutOfIterations, limit)
}

// WithoutDeltas drops the text that a model streams under ctx.
func WithoutDeltas(ctx context.Context) context.Context {
	return agent.Without(ctx, func(event agent.Event) bool {
		_, isDelta := event.(agent.Delta)
		return isDelta
	})
}

// FinishKey is the entry of an output's metadata that holds a [Finish], when its last reply ended early.
const FinishKey = "finish_reason"

// Ask sends one request within the budgets of ctx, and accounts for its reply.
func (e *Exchange) Ask(ctx context.Context, model Model, request *Request) (Reply, error) {
	budgets := budgetsOf(ctx)
	for _, budget := range budgets {
		if err := budget.Check(); err != nil {
			return Reply{}, err
		}
	}
	reply, err := model.Complete(ctx, request)
	e.Usage.Add(reply.Usage)
	if !reply.Replayed {
		for _, budget := range budgets {
			budget.spent.Add(int64(reply.Usage.Total()))
		}
	}
	e.Metadata = nil
	if err == nil && reply.Finish != "" {
		e.Metadata = map[string]any{FinishKey: reply.Finish}
		agent.Emit(ctx, agent.Notice(reply.Finish.Explain()))
	}
	return reply, err
}

// Explain tells the user of an early end.
func (f Finish) Explain() string { return "The reply is incomplete" + f.because() + "." }

func (f Finish) because() string {
	switch f {
	case TokenLimit:
		return ": it reached the token limit, which --max-tokens raises, or filled the context"
	case Filtered:
		return ": the provider's content filter stopped it"
	}
	return ""
}
