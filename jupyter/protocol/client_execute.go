package protocol

import (
	"context"
	"errors"
	"time"
)

// idlePatience is how long iopub may be quiet after a reply before the idle
// status counts as lost. libzmq drops messages that a subscriber is too slow for.
const idlePatience = 5 * time.Second

// ExecuteOptions adjusts [Client.Execute]. The zero value runs an ordinary
// cell, discards its output and allows no input.
type ExecuteOptions struct {
	// Silent asks for no result, no history and no step of the count.
	Silent bool
	// UserExpressions are evaluated after the code, by name.
	UserExpressions map[string]string
	// OnOutput receives the cell's iopub messages other than status and
	// execute_input, in order, on the goroutine that called Execute.
	OnOutput func(*Message)
	// OnInput answers a prompt, on a goroutine that Execute does not wait for.
	// If it returns [ErrInterrupted] or context.Canceled, the prompt stays open
	// for the caller's [Client.Interrupt]. Any other error is sent as the end
	// of input.
	OnInput func(prompt string, password bool) (string, error)
}

// ExecuteReply is how a cell ended.
type ExecuteReply struct {
	Status          string                `json:"status"` // "ok", "error" or "aborted"
	Count           int                   `json:"execution_count"`
	Error           *Error                `json:"-"` // set if Status is "error"
	UserExpressions map[string]Expression `json:"user_expressions"`
	Payload         []Payload             `json:"payload"`
}

// Expression is the value of a user expression, or its failure.
type Expression struct {
	Status string `json:"status"` // "ok" or "error"
	Data   Bundle `json:"data"`
	Error
}

// Payload is an action for the front end. IPython answers "name?" with one
// whose Source is "page".
type Payload struct {
	Source string `json:"source"`
	Data   Bundle `json:"data"`
}

// Execute runs code, and returns once both the reply and all output are in.
// A cell that fails is a reply, not an error, and aborts no other cell. When
// ctx ends, Execute stops waiting and the cell runs on.
func (c *Client) Execute(ctx context.Context, code string, options ExecuteOptions) (*ExecuteReply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	x := &exchange{events: make(chan *Message, maxUnreadMessages)}
	defer c.begin(x, c.shell, "execute_request", executeRequest{
		Code: code, Silent: options.Silent, StoreHistory: !options.Silent,
		UserExpressions: options.UserExpressions, AllowStdin: options.OnInput != nil,
	})()

	var reply *Message
	for idle := false; reply == nil || !idle; {
		var idleLost <-chan time.Time
		if reply != nil {
			idleLost = time.After(idlePatience)
		}
		select {
		case reply = <-x.reply:
		case m := <-x.events:
			idle = c.handleEvent(x, m, options) || idle
		case <-idleLost:
			idle = len(x.events) == 0
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.ctx.Done():
			// A kernel's last words may say why it died.
			if len(x.events) == 0 && len(x.reply) == 0 {
				return nil, ErrDisconnected
			}
		}
	}
	result := &ExecuteReply{}
	if err := reply.parse(result); err != nil {
		return nil, err
	}
	if result.Status == "error" {
		result.Error = reply.failure()
	}
	return result, nil
}

// handleEvent passes a message on, and reports whether it is the idle status.
func (c *Client) handleEvent(x *exchange, m *Message, options ExecuteOptions) (idle bool) {
	switch m.Type {
	case "status":
		var status struct {
			State string `json:"execution_state"`
		}
		return m.parse(&status) == nil && status.State == "idle"
	case "execute_input":
	case "input_request":
		if options.OnInput != nil {
			go c.answerPrompt(x, m, options.OnInput)
		}
	default:
		if options.OnOutput != nil {
			options.OnOutput(m)
		}
	}
	return false
}

func (c *Client) answerPrompt(x *exchange, m *Message, ask func(string, bool) (string, error)) {
	var request inputRequest
	_ = m.parse(&request) // A prompt without text still needs its answer.
	value, err := ask(request.Prompt, request.Password)
	if errors.Is(err, ErrInterrupted) || errors.Is(err, context.Canceled) {
		return
	}
	if err != nil {
		value = endOfInput
	}
	select {
	case <-x.ended: // A late answer would be taken for that of the next prompt.
	default:
		c.stdin.send(c.codec.encodeReply(m, "input_reply", mustJSON(inputReply{Value: value})))
	}
}
