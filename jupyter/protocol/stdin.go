package protocol

import (
	"context"
	"errors"
	"io"
	"time"
)

const (
	// stdinPatience is how long a client's stdin socket has to connect, or to
	// come back.
	stdinPatience = 2 * time.Second
	// endOfInput is the reply that front ends send for Ctrl-D.
	endOfInput = "\x04"
)

var (
	// ErrNoStdin means that nobody can answer a prompt.
	ErrNoStdin = errors.New("this front end cannot ask for input")
	// ErrInterrupted means that the user pressed Stop instead of answering.
	ErrInterrupted = errors.New("interrupted while waiting for input")
)

type inputRequest struct {
	Prompt   string `json:"prompt"`
	Password bool   `json:"password"`
}

type inputReply struct {
	Value string `json:"value"`
}

// A prompt is an input_request that waits for its reply.
type prompt struct {
	id       string
	identity string
	answer   chan string
}

// Input asks the user who ran the cell for a line, hidden if password is set.
// Prompts are shown one at a time. The error is [ErrNoStdin] if nobody can
// answer, io.EOF for Ctrl-D, ctx's cause, or [ErrInterrupted] for Stop, in
// which case the function given to OnInterrupt has been called first.
func (e *Execution) Input(ctx context.Context, text string, password bool) (string, error) {
	s := e.server
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	p := &prompt{id: s.codec.newID(), identity: e.request.identity, answer: make(chan string, 1)}
	defer e.trackInput(p, cancel)()
	if !e.AllowStdin || s.running.Load() != e {
		return "", ErrNoStdin
	}
	select {
	case e.inputTurn <- struct{}{}:
		defer func() { <-e.inputTurn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}

	peer, err := s.awaitStdin(ctx, p.identity)
	if err != nil {
		return "", err
	}
	s.prompt.Store(p)
	defer s.prompt.CompareAndSwap(p, nil)
	content := mustJSON(inputRequest{Prompt: text, Password: password})
	peer.send(s.codec.encode(e.request.prefix, p.id, "input_request", e.request.header, content))
	for {
		select {
		case value := <-p.answer:
			if value == endOfInput {
				return "", io.EOF
			}
			return value, nil
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-peer.ctx.Done():
			if len(p.answer) > 0 {
				continue
			}
			// A browser keeps showing the prompt while its server reconnects.
			peer, err = s.awaitStdin(ctx, p.identity)
			if err != nil {
				return "", err
			}
		}
	}
}

// trackInput lets endInput cancel a prompt, until the result is called.
func (e *Execution) trackInput(p *prompt, cancel context.CancelCauseFunc) (forget func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.inputs == nil {
		e.inputs = map[*prompt]context.CancelCauseFunc{}
	}
	e.inputs[p] = cancel
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.inputs, p)
	}
}

// endInput makes every call of Input that is in progress return cause.
func (e *Execution) endInput(cause error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, cancel := range e.inputs {
		cancel(cause)
	}
}

func (s *Server) awaitStdin(ctx context.Context, identity string) (*Peer, error) {
	timeout := time.After(stdinPatience)
	for ctx.Err() == nil {
		peer, joined := s.stdin.route(identity)
		if peer != nil {
			return peer, nil
		}
		select {
		case <-joined:
		case <-ctx.Done():
		case <-timeout:
			return nil, ErrNoStdin
		}
	}
	return nil, context.Cause(ctx)
}

// acceptInput passes a reply to the open prompt, and discards one that is
// stale or from another client. jupyter_client's replies name no parent.
func (s *Server) acceptInput(from *Peer, m *Message) {
	p := s.prompt.Load()
	if p == nil || m.Type != "input_reply" || from.identity != p.identity {
		return
	}
	var reply inputReply
	if parent := m.parentID(); parent != "" && parent != p.id || m.parse(&reply) != nil {
		return
	}
	select {
	case p.answer <- reply.Value:
	default:
	}
}
