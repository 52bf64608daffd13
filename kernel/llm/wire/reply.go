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

// ReplyBuilder is a reply while it arrives.
type ReplyBuilder struct {
	Calls  []*Call
	Usage  agent.Usage
	Cost   *float64
	Finish llm.Finish
	// Opaque is what the provider wants back with this message.
	Opaque []byte

	emit                      func(agent.Event)
	text, reasoning           strings.Builder
	textShown, reasoningShown int
}

// Call is a tool call while it arrives.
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

// show emits what has arrived since it last did.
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

// reply returns the reply as it stands. One that is not whole has no calls, since their
// arguments may be cut short, and no signatures, which vouch only for the whole.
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
