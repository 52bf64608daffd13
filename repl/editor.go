package repl

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"

	"mofa/internal/plain"
)

// editor reads cells from the process's own terminal, with editing, history and completion.
type editor struct {
	ctx    context.Context
	lines  *readline.Shell
	screen *output
	cooked *term.State
}

// newEditor returns nil if standard input is not a terminal.
func newEditor(ctx context.Context, shell Shell, history *history, screen *output) *editor {
	cooked, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return nil
	}
	lines := readline.NewShell(inputrc.WithApp("mofa"))
	for name, value := range map[string]bool{
		"enable-bracketed-paste": true,
		"convert-meta":           false, // it would garble UTF-8
		"input-meta":             true,
		"output-meta":            true,
		"cursor-position-probe":  false, // it loses keys, and hangs where nothing answers
	} {
		_ = lines.Config.Set(name, value) // it cannot fail
	}
	lines.History.Add("history", history)
	lines.Keymap.Register(map[string]func(){"insert-newline": func() { lines.Cursor().InsertAt('\n') }})
	_ = lines.Config.Bind("emacs", "\x1b\r", "insert-newline", false)
	lines.AcceptMultiline = func(line []rune) bool {
		if cursor := lines.Cursor().Pos(); cursor == len(line) && cursor > 0 && line[cursor-1] == '\\' {
			lines.Line().CutRune(cursor - 1)
			lines.Cursor().Set(cursor - 1)
			return false
		}
		return shell.IsComplete(string(line))
	}
	lines.Completer = func(line []rune, cursor int) readline.Completions {
		before := string(line[:cursor])
		matches, start := shell.Complete(ctx, string(line), len(before))
		var values []string
		for _, match := range matches {
			if plain.Clean(match) == match && !strings.Contains(match, "\n") {
				values = append(values, match)
			}
		}
		completions := readline.CompleteValues(values...)
		completions.PREFIX = before[min(max(start, 0), len(before)):]
		return completions
	}
	return &editor{ctx, lines, screen, cooked}
}

func (e *editor) read(prompt string) (string, error) {
	e.lines.Prompt.Primary(func() string { return prompt })
	type result struct {
		cell string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		cell, err := e.lines.Readline()
		done <- result{cell, err}
	}()
	select {
	case r := <-done:
		if errors.Is(r.err, readline.ErrInterrupt) {
			return "", errDiscarded
		}
		return r.cell, r.err
	case <-e.ctx.Done(): // the library cannot be interrupted, so the terminal is restored for it
		e.screen.send([]byte("\x1b[?2004l\r\n"))
		_ = term.Restore(int(os.Stdin.Fd()), e.cooked)
		return "", e.ctx.Err()
	}
}
