package repl

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/tool"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func work(do func(context.Context, tool.Asker) error) func(context.Context, tool.Asker) iter.Seq2[agent.Event, error] {
	return func(ctx context.Context, ask tool.Asker) iter.Seq2[agent.Event, error] {
		return agent.Stream(ctx, func(ctx context.Context) error { return do(ctx, ask) })
	}
}

func redirected(t *testing.T) Terminal {
	create := func() *os.File {
		file := must(os.CreateTemp(t.TempDir(), ""))
		t.Cleanup(func() { file.Close() })
		return file
	}
	return Terminal{In: create(), Out: create(), Err: create()}
}

func written(file *os.File) string { return string(must(os.ReadFile(file.Name()))) }

func TestOnlyResultsGoToOut(t *testing.T) {
	for name, c := range map[string]struct {
		events   []agent.Event
		out, err string
	}{
		"raw": {
			[]agent.Event{
				agent.Delta("**a**\x1b[1m\r"), agent.Reasoning("hm"), agent.Notice("wait\x1b[2J"), agent.Delta("\xffb"),
				agent.Done{},
			},
			"**a**\x1b[1m\r\xffb\n", "wait\n",
		},
		"tool": {
			[]agent.Event{
				agent.Delta("a"), agent.ToolCall{ID: "1", Name: "f", Input: []byte(`{"x":1}`)},
				agent.ToolUse{ID: "1", Output: "2"}, agent.Delta("b\n"),
			},
			"a\n\nb\n", "● f 1\n  → 2 · <1 ms\n",
		},
		"replayed team": {
			[]agent.Event{
				agent.Speaker{Name: "x"}, agent.Remark("r\x1b"), agent.Remark("[2Js"), agent.Delta("a"),
				agent.Done{Agent: "t", Turns: -1, Replayed: true},
			},
			"a\n", "── x ──\nrs\nreplayed · t · <1 ms\n",
		},
		"commands": {
			[]agent.Event{
				agent.Info("ok"), agent.Progress{Done: 1, Total: 2}, agent.Progress{Done: 2, Total: 2},
				agent.Data(`[1]`), agent.Document("# d"),
				agent.Table{Columns: []string{"c"}, Rows: [][]any{{1}}}, agent.Table{Empty: "none"},
			},
			"[\n  1\n]\n# d\nc\n1\n", "ok\n2/2\nnone\n",
		},
		"python": {
			[]agent.Event{
				agent.Print{Stream: "stdout", Text: "a"}, agent.Print{Stream: "stderr", Text: "e\n"},
				agent.Print{Stream: "stdout", Text: "b\n"},
				agent.Display{Data: map[string]any{"text/plain": "3"}},
			},
			"ab\n3\n", "e\n",
		},
	} {
		terminal := redirected(t)
		err := terminal.Once(t.Context(), work(func(ctx context.Context, ask tool.Asker) error {
			if ask != nil {
				t.Error("there is an asker, but no terminal")
			}
			for _, event := range c.events {
				agent.Emit(ctx, event)
			}
			return io.ErrNoProgress
		}))
		out, log := written(terminal.Out), written(terminal.Err)
		if out != c.out || log != c.err || !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("%s: got %q, %q and %v; want %q and %q", name, out, log, err, c.out, c.err)
		}
	}
}

func TestSlowStreamFlowsAndClosedPipeEndsQuietly(t *testing.T) {
	terminal := redirected(t)
	reader, writer, _ := os.Pipe()
	defer writer.Close()
	terminal.Out = writer
	err := terminal.Once(t.Context(), work(func(ctx context.Context, _ tool.Asker) error {
		agent.Emit(ctx, agent.Delta("a"))
		_ = reader.SetDeadline(time.Now().Add(patient))
		if _, err := reader.Read(make([]byte, 1)); err != nil {
			t.Errorf("the first piece did not arrive: %v", err)
		}
		reader.Close()
		agent.Emit(ctx, agent.Delta("b"))
		<-ctx.Done()
		return agent.ErrInterrupted
	}))
	if err != nil || written(terminal.Err) != "" {
		t.Errorf("got %v, and %q", err, written(terminal.Err))
	}
}

func TestFailedWriteIsAnError(t *testing.T) {
	terminal := redirected(t)
	terminal.Out.Close()
	err := terminal.Once(t.Context(), work(func(ctx context.Context, _ tool.Asker) error {
		agent.Emit(ctx, agent.Delta("a"))
		return nil
	}))
	if agent.KindOf(err) != agent.IoError {
		t.Errorf("got %v", err)
	}
}

func TestReport(t *testing.T) {
	for want, err := range map[string]error{
		"":               nil,
		"LLMError: no\n": agent.LLMError.Errorf("no\x1b[2J"),
		"Interrupted.\n": agent.ErrInterrupted,
		"line 1\nOops: bad\n": &agent.Exception{
			Name: "Oops", Value: "bad", Traceback: []string{"line 1", "\x1b[31mOops\x1b[0m: bad"},
		},
		"line 2\nOops: bad\n": &agent.Exception{Name: "Oops", Value: "bad", Traceback: []string{"line 2"}},
	} {
		terminal := redirected(t)
		terminal.Report(err)
		if written(terminal.Err) != want {
			t.Errorf("got %q, want %q", written(terminal.Err), want)
		}
	}
}

func TestHistoryIsPrivateAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "history")
	first, second := &history{path: path}, &history{path: path}
	for i := range 2*maxEntries + 5 {
		if err := first.add("a\n\t"+strconv.Itoa(i), "s"); err != nil {
			t.Fatal(err)
		}
	}
	err := second.load()
	if err != nil || !slices.Equal(second.entries, first.entries[len(first.entries)-maxEntries:]) {
		t.Errorf("read back %d entries, and %v", len(second.entries), err)
	}
	if info := must(os.Stat(path)); info.Mode().Perm() != 0o600 || info.Size() > 18*maxEntries {
		t.Errorf("the file has mode %v and %d bytes", info.Mode(), info.Size())
	}
}

func TestErasingASessionTakesItsCellsOutOfTheHistory(t *testing.T) {
	home := t.TempDir()
	h := &history{path: historyPath(home)}
	must(0, os.WriteFile(h.path, []byte("\"hi\"\n\"high\"\n\"%chat my old illness\""), 0o600)) // lines with no session
	entries := [][2]string{
		{"%ask aside", "private"},
		{"elsewhere", "other"},
		{"%chat --session private my old illness", "other"},
	}
	for _, entry := range entries {
		must(0, h.add(entry[0], entry[1]))
	}
	erased := &session.Session{Name: "private"}
	erased.AddMessage(&llm.Message{Role: llm.User, Content: "hi"})
	erased.AddMessage(&llm.Message{Role: llm.User, Content: "my old illness"})
	must(0, Forget(home, erased))
	must(0, h.add("%session rm private", "other"))
	if want := []string{"high", "elsewhere", "%session rm private"}; !slices.Equal(h.entries, want) {
		t.Errorf("the history is %q", h.entries)
	}
}
