package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mofa/kernel/agent"
)

const (
	// maxParallel is how many calls of one reply run at a time.
	maxParallel = 16
	// grace is how long a tool gets to clean up after its context has ended.
	grace = 3 * time.Second
)

var errNotStarted = errors.New("not started: the turn ended first")

// Call is a model's request to run a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which need not be valid JSON.
	Arguments string `json:"arguments"`
}

// Input returns the arguments as JSON: an empty object for none, and a string for broken ones.
func (c Call) Input() json.RawMessage {
	text := []byte(cmp.Or(strings.TrimSpace(c.Arguments), "{}"))
	if !json.Valid(text) {
		return agent.Encode(c.Arguments)
	}
	return agent.Encode(json.RawMessage(text))
}

// Batch is the outcome of the calls in one reply.
type Batch struct {
	// Uses holds a result for every call, in order, whatever happened.
	Uses []agent.ToolUse
	// Started says that some tool began to run, so that there may have been effects.
	Started bool
}

// RunAll asks for the approvals that the calls need, and then runs the calls side by side.
// A tool's failure is part of the batch, for the model to read. The error is for what must end
// the turn: an interrupt, a bad setting, or an approval that nobody can give.
func RunAll(ctx context.Context, tools []*Tool, calls []Call) (Batch, error) {
	site := SiteOf(ctx)
	batch := Batch{Uses: make([]agent.ToolUse, len(calls))}
	admitted, failures := make([]*Tool, len(calls)), make([]error, len(calls))
	timeout, fatal := site.timeout()
	for i, call := range calls {
		batch.Uses[i] = agent.ToolUse{ID: call.ID, Name: call.Name, Input: call.Input()}
		agent.Emit(ctx, agent.ToolCall{ID: call.ID, Name: call.Name, Input: batch.Uses[i].Input})
		if fatal == nil {
			admitted[i], failures[i] = site.admit(ctx, tools, call)
			fatal = mustEnd(ctx, failures[i])
		}
	}

	var running sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for i, t := range admitted {
		slots <- struct{}{}
		use := &batch.Uses[i]
		if fatal != nil || ctx.Err() != nil {
			t, failures[i] = nil, errNotStarted
		}
		batch.Started = batch.Started || t != nil
		running.Go(func() {
			defer func() { <-slots }()
			if t != nil {
				failures[i] = site.run(ctx, t, cmp.Or(t.Timeout, timeout), use)
			}
			if failures[i] != nil {
				use.Error = site.Cut(cmp.Or(failures[i].Error(), "the tool failed"))
			}
			agent.Emit(ctx, *use)
		})
	}
	running.Wait()
	return batch, cmp.Or(fatal, mustEnd(ctx, failures...))
}

// Unannounced keeps [RunAll] from showing its calls and results under ctx. What a tool itself
// shows still gets through.
func Unannounced(ctx context.Context) context.Context {
	return agent.Without(ctx, func(event agent.Event) bool {
		switch event.(type) {
		case agent.ToolCall, agent.ToolUse:
			return true
		}
		return false
	})
}

func mustEnd(ctx context.Context, failures ...error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, ErrNobodyToAsk) }); i >= 0 {
		return failures[i]
	}
	return nil
}

// admit returns the tool of a call that is valid and approved.
func (s *Site) admit(ctx context.Context, tools []*Tool, call Call) (*Tool, error) {
	i := slices.IndexFunc(tools, func(t *Tool) bool { return t.Name == call.Name })
	if i < 0 {
		known := cmp.Or(strings.Join(Names(tools), ", "), "none")
		return nil, fmt.Errorf("there is no tool %q; the tools are: %s", call.Name, known)
	}
	schema, err := Compile(tools[i].Parameters())
	if err != nil {
		return nil, err
	}
	if err := schema.Validate([]byte(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))); err != nil {
		return nil, fmt.Errorf("invalid arguments: %w", err)
	}
	if err := s.refuseMask(ctx, call); err != nil {
		return nil, err
	}
	if err := s.approve(ctx, tools[i], call.Input()); err != nil {
		return nil, err
	}
	return tools[i], nil
}

// run fills in use. It returns even if the tool never does.
func (s *Site) run(ctx context.Context, t *Tool, timeout time.Duration, use *agent.ToolUse) (err error) {
	defer agent.Recover(&err)
	if t.Queue != nil {
		leave, err := t.Queue(ctx)
		if err != nil {
			return errNotStarted
		}
		defer leave()
	}
	limited, printed := watchOutput(ctx)
	if timeout > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(limited, timeout)
		defer cancel()
	}
	start, args := time.Now(), use.Input
	type outcome struct {
		Result
		err error
	}
	done := make(chan outcome, 1)
	go func() {
		var got outcome
		defer func() { done <- got }()
		defer agent.Recover(&got.err)
		got.Result, got.err = t.Run(limited, args)
	}()
	var got outcome
	select {
	case got = <-done:
	case <-limited.Done():
		select {
		case got = <-done:
		case <-time.After(grace):
			got.err = limited.Err()
		}
	}
	use.Duration, use.Usage = time.Since(start), got.Usage
	switch {
	case got.err == nil:
		use.Output, use.Images = s.Cut(got.Text), got.Images
	case ctx.Err() != nil:
		text := printed()
		if text != "" { // the turn ends here, so no reply will tell the user
			agent.Emit(ctx, agent.Print{Stream: "stderr", Text: strings.TrimSuffix(text, "\n") + "\n"})
		}
		return unfinished("interrupted by the user", text)
	case limited.Err() != nil:
		return unfinished(fmt.Sprintf("stopped at its deadline of %s (MOFA_TOOL_TIMEOUT)", timeout), printed())
	}
	return got.err
}

// unfinished is the failure of a call that was cut short.
func unfinished(why, printed string) error {
	if printed == "" {
		return fmt.Errorf("%s; it may have had effects", why)
	}
	return fmt.Errorf("%s; it may have had effects. Its output until then:\n%s", why, printed)
}

func (s *Site) timeout() (time.Duration, error) {
	text := strings.TrimSpace(s.Env["MOFA_TOOL_TIMEOUT"])
	if text == "" {
		return DefaultTimeout, nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second)), nil
	}
	return 0, agent.ConfigError.Errorf("MOFA_TOOL_TIMEOUT must be a number of seconds above 0, not %q", text)
}

// Names returns the names of the tools, in order.
func Names(tools []*Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}
