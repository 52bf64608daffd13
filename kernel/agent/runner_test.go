package agent_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"mofa/kernel/agent"
)

// scripted does what a test tells it to.
type scripted struct {
	agent.Base
	agent.Plugins
	execute agent.Handler
}

func (s *scripted) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	return s.execute(ctx, in)
}

func start(t *testing.T, a agent.Agent) *agent.Runner {
	t.Helper()
	runner, err := agent.NewRunner(t.Context(), a)
	if err != nil {
		t.Fatal(err)
	}
	return runner
}

func echo(_ *agent.Context, in agent.Input) (agent.Output, error) {
	switch in.Text() {
	case "fail":
		return agent.Output{}, agent.ToolError.Errorf("broken")
	case "panic":
		panic("boom")
	}
	return agent.Output{Content: in.Content}, nil
}

func wantState(t *testing.T, runner *agent.Runner, want agent.State) {
	t.Helper()
	if got := runner.State(); got != want {
		t.Fatalf("state is %s, want %s", got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error is %v, want %q in it", err, text)
	}
}

func TestRunnerIsReadyAfterFailures(t *testing.T) {
	runner := start(t, &scripted{execute: echo})
	signals, cancel := runner.Context().Subscribe(agent.ExecutionFailed)
	defer cancel()
	for input, text := range map[string]string{"fail": "broken", "panic": "panic: boom"} {
		_, err := runner.Run(t.Context(), agent.TextInput(input))
		wantError(t, err, text)
		wantState(t, runner, agent.Ready)
		if signal := <-signals; signal.Data != text {
			t.Errorf("signal is %+v", signal)
		}
	}
	out, err := runner.Run(t.Context(), agent.TextInput("hi"))
	if err != nil || out.Text() != "hi" || out.Duration <= 0 {
		t.Errorf("got %+v, %v", out, err)
	}
	if stats := runner.Stats(); stats.Succeeded != 1 || stats.Failed != 2 {
		t.Errorf("stats are %+v", stats)
	}
}

type stubborn struct {
	scripted
	refuse error
}

func (s *stubborn) Pause() error  { return nil }
func (s *stubborn) Resume() error { return s.refuse }

func TestPauseResumeAndShutdown(t *testing.T) {
	a := &stubborn{scripted: scripted{execute: echo}, refuse: errors.New("not now")}
	runner := start(t, a)
	if err := errors.Join(runner.Pause(), runner.Pause()); err != nil {
		t.Fatal(err)
	}
	_, err := runner.Run(t.Context(), agent.Input{})
	wantError(t, err, "is paused")
	wantError(t, runner.Resume(), "not now")
	wantState(t, runner, agent.Paused)
	a.refuse = nil
	if err := errors.Join(runner.Resume(), runner.Shutdown(), runner.Shutdown()); err != nil {
		t.Fatal(err)
	}
	_, err = runner.Run(t.Context(), agent.Input{})
	wantError(t, err, "is Shutdown")
	wantError(t, runner.Pause(), "cannot become Paused")
	if stats := runner.Stats(); stats.Failed != 0 {
		t.Errorf("refused calls were counted: %+v", stats)
	}
}

func TestCallsQueueUnlessTheAgentIsConcurrent(t *testing.T) {
	for concurrent, want := range map[bool]int{false: 1, true: 3} {
		synctest.Test(t, func(t *testing.T) {
			entered, release := make(chan bool, 3), make(chan bool)
			a := &scripted{execute: func(*agent.Context, agent.Input) (agent.Output, error) {
				entered <- true
				<-release
				return agent.Output{}, nil
			}}
			a.Can.Concurrent = concurrent
			runner := start(t, a)
			for range 3 {
				go runner.Run(t.Context(), agent.Input{}) //nolint:errcheck // The outcome is checked in the stats.
			}
			synctest.Wait()
			if len(entered) != want {
				t.Errorf("%d calls run at once, want %d", len(entered), want)
			}
			wantState(t, runner, agent.Executing)
			close(release)
			synctest.Wait()
			wantState(t, runner, agent.Ready)
			if runner.Stats().Succeeded != 3 {
				t.Errorf("stats are %+v", runner.Stats())
			}
		})
	}
}

func TestReentryIsAnError(t *testing.T) {
	a := &scripted{}
	runner := start(t, a)
	a.execute = func(ctx *agent.Context, in agent.Input) (agent.Output, error) { return runner.Run(ctx, in) }
	_, err := runner.Run(t.Context(), agent.Input{})
	wantError(t, err, "inside its own call")
}

type interruptible struct {
	scripted
	answer agent.InterruptResult
}

func (a *interruptible) Interrupt() (agent.InterruptResult, error) { return a.answer, nil }

func TestStop(t *testing.T) {
	partial := agent.TextOutput("half")
	for name, c := range map[string]struct {
		answer  agent.InterruptResult
		presses int
		finish  bool // the agent finishes by itself after the presses
		output  string
		stopped bool
		state   agent.State
	}{
		"acknowledged": {presses: 1, finish: true, output: "flagged", stopped: true, state: agent.Ready},
		"ignored": {
			answer: agent.InterruptResult{Reaction: agent.Ignored}, presses: 1,
			finish: true, output: "flagged", state: agent.Ready,
		},
		"ignored, twice": {
			answer: agent.InterruptResult{Reaction: agent.Ignored}, presses: 2,
			stopped: true, state: agent.Ready,
		},
		"stopped with work": {
			answer: agent.InterruptResult{Reaction: agent.Stopped, Partial: partial}, presses: 1,
			output: "half", stopped: true, state: agent.Ready,
		},
		"suspends the agent": {
			answer: agent.InterruptResult{Reaction: agent.Suspended}, presses: 1,
			finish: true, output: "flagged", stopped: true, state: agent.Paused,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				finish := make(chan bool)
				execute := func(ctx *agent.Context, _ agent.Input) (agent.Output, error) {
					select {
					case <-ctx.Done():
						return agent.Output{}, ctx.Err()
					case <-finish:
						return agent.TextOutput(map[bool]string{true: "flagged"}[ctx.Interrupted()]), nil
					}
				}
				runner := start(t, &interruptible{answer: c.answer, scripted: scripted{execute: execute}})
				ctx, stop, release := agent.WithStop(t.Context())
				defer release()
				go func() {
					for range c.presses {
						synctest.Wait()
						stop()
					}
					if c.finish {
						synctest.Wait()
						close(finish)
					}
				}()
				out, err := runner.Run(ctx, agent.Input{})
				if out.Text() != c.output || agent.IsInterrupt(err) != c.stopped {
					t.Errorf("got %q, %v", out.Text(), err)
				}
				synctest.Wait()
				wantState(t, runner, c.state)
			})
		})
	}
}

func TestRunAgentsKeepsTheOutputsBeforeAFailure(t *testing.T) {
	outputs, err := agent.RunAgents(t.Context(), &scripted{execute: echo},
		agent.TextInput("a"), agent.TextInput("fail"), agent.TextInput("c"))
	if len(outputs) != 1 || agent.KindOf(err) != agent.ToolError {
		t.Errorf("got %v, %v", outputs, err)
	}
}

type bracket string

func (b bracket) ID() string { return string(b) }
func (b bracket) Around(ctx *agent.Context, in agent.Input, next agent.Handler) (agent.Output, error) {
	out, err := next(ctx, agent.TextInput(in.Text()+string(b)))
	return agent.TextOutput(out.Text() + string(b)), err
}

func TestPluginsWrapInOrder(t *testing.T) {
	a := &scripted{execute: echo}
	err := errors.Join(a.RegisterPlugin(bracket("1")), a.RegisterPlugin(bracket("2")), a.RegisterPlugin(bracket("3")))
	if err != nil {
		t.Fatal(err)
	}
	wantError(t, a.RegisterPlugin(bracket("1")), "already has")
	a.UnregisterPlugin("3")
	if out, _ := start(t, a).Run(t.Context(), agent.TextInput("x")); out.Text() != "x1221" {
		t.Errorf("got %q", out.Text())
	}
}

func TestLeavingAStreamCancelsItsWork(t *testing.T) {
	cancelled := false
	for range agent.Stream(t.Context(), func(ctx context.Context) error {
		agent.Emit(ctx, agent.Delta("a"))
		agent.Emit(ctx, agent.Delta("b"))
		cancelled = ctx.Err() != nil
		return ctx.Err()
	}) {
		break
	}
	if !cancelled {
		t.Error("the work went on")
	}
}
