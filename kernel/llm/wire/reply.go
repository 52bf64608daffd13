package wire

import (
	"context"
	"crypto/rand"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/tool"
)

const (
	maxReply = 16 << 20
	maxCalls = 1024
)

// ReplyBuilder accumulates a streamed reply.
type ReplyBuilder struct {
	Calls  []*Call
	Usage  agent.Usage
	Cost   *float64
	Finish llm.Finish
	// Opaque is the data that the provider needs sent back with this message.
	Opaque []byte

	emit                      func(agent.Event)
	text, reasoning           strings.Builder
	textShown, reasoningShown int
}

// Call accumulates a streamed tool call.
type Call struct {
	ID, Name  string
	Arguments []byte
}

func newReplyBuilder(ctx context.Context) ReplyBuilder {
	return ReplyBuilder{emit: agent.Listener(ctx)}
}

// AddText adds to the answer.
func (d *ReplyBuilder) AddText(text string) { d.text.WriteString(text) }

// AddReasoning adds to the reasoning.
func (d *ReplyBuilder) AddReasoning(text string) {
	if text != "" && d.textShown < d.text.Len() {
		d.show() // keeps the order of arrival
	}
	d.reasoning.WriteString(text)
}

// StartCall adds a tool call.
func (d *ReplyBuilder) StartCall(id, name string) (*Call, error) {
	if len(d.Calls) == maxCalls {
		return nil, &fault{
			what:   "asked for more than 1,024 tool calls at once",
			advice: "Try again, or try another model",
		}
	}
	call := &Call{ID: id, Name: name}
	d.Calls = append(d.Calls, call)
	return call, nil
}

func (d *ReplyBuilder) size() int {
	size := d.text.Len() + d.reasoning.Len()
	for _, call := range d.Calls {
		size += len(call.Arguments)
	}
	return size
}

// show emits the text and reasoning that have arrived since its last call.
func (d *ReplyBuilder) show() {
	if fresh := d.reasoning.String()[d.reasoningShown:]; fresh != "" {
		d.reasoningShown += len(fresh)
		d.emit(agent.Reasoning(fresh))
	}
	if fresh := d.text.String()[d.textShown:]; fresh != "" {
		d.textShown += len(fresh)
		d.emit(agent.Delta(fresh))
	}
}

// reply returns the reply so far. An incomplete one has no calls, since their arguments may be truncated,
// and no signatures, which cover only a complete reply.
func (d *ReplyBuilder) reply(origin string, whole bool) llm.Reply {
	message := &llm.Message{
		Role: llm.Assistant, Content: d.text.String(), Reasoning: d.reasoning.String(), Origin: origin,
	}
	if whole && d.Finish == "" {
		message.Opaque = d.Opaque
		taken := map[string]bool{"": true}
		for _, call := range d.Calls {
			if taken[call.ID] {
				call.ID = rand.Text()[:idLength]
			}
			taken[call.ID] = true
			message.Calls = append(message.Calls,
				tool.Call{ID: call.ID, Name: call.Name, Arguments: string(call.Arguments)})
		}
	}
	return llm.Reply{Message: message, Usage: d.Usage, Cost: d.Cost, Finish: d.Finish}
}
