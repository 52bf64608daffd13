package llm

import "context"

// Wording is how the tool loop talks to a model about tools and answers.
type Wording interface {
	// Open rewords the first request.
	Open(request *Request) error
	// Read says what a reply means.
	Read(ctx context.Context, reply *Message) Move
	// Report returns the messages that tell the model the results of its calls.
	Report(ctx context.Context, results []*Message) []*Message
	// Salvage returns the part of an answer that a broken reply holds. reply may be nil.
	Salvage(reply *Message) string
}

// Move is a reply as the tool loop understands it.
type Move struct {
	// Said is the reply as later requests hold it.
	Said *Message
	// Meant is the reply as the transcript holds it: calls, or else the answer. If the reply was
	// neither, it is nil, and the model is sent Reminder.
	Meant, Reminder *Message
}

// native is the wording of providers' own APIs.
type native struct{}

func (native) Open(*Request) error { return nil }

func (native) Read(_ context.Context, reply *Message) Move { return Move{Said: reply, Meant: reply} }

func (native) Report(_ context.Context, results []*Message) []*Message { return results }

func (native) Salvage(reply *Message) string {
	if reply == nil {
		return ""
	}
	return reply.Content
}
