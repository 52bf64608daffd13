package repl

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"mofa/internal/textfmt"
	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// Shell is what a REPL talks to.
type Shell interface {
	// Run runs a cell. Ask is nil when nobody can be asked.
	Run(ctx context.Context, cell string, ask tool.Asker) iter.Seq2[agent.Event, error]
	// Complete returns what may replace code[start:cursor]. Offsets are in bytes.
	Complete(ctx context.Context, code string, cursor int) (matches []string, start int)
	// IsComplete is false while a cell needs more lines.
	IsComplete(code string) bool
	// Redact takes the secrets out of a cell, before it is written to the input history.
	Redact(code string) string
	// Status names the current agent, session and model. The model is "" when none is configured.
	Status() (agent, session, model string)
}

// errDiscarded is the result of a Ctrl-C at the prompt.
var errDiscarded = errors.New("the line was discarded")

// Loop reads and runs cells until the user leaves, ctx ends, or the process is told to terminate.
// None of those is an error. Input is remembered in a file in home, unless that is empty.
func (t Terminal) Loop(ctx context.Context, shell Shell, home string) error {
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer cancel()
	defer onInterrupt(func() {})() // a Ctrl-C between two cells must not end the process

	screen := t.open(t.Out)
	if !screen.terminal {
		screen = t.open(t.Err)
	}
	screen.line(greeting(screen, shell))
	screen.flush()
	history := &history{path: historyPath(home)}
	t.Report(history.load())
	read := func(prompt string) (string, error) { return t.readPlainly(ctx, shell, screen, prompt) }
	if screen.movable && screen.file == os.Stdout && t.In == os.Stdin { // the editor uses no others
		if editor := newEditor(ctx, shell, history, screen); editor != nil {
			read = editor.read
		}
	}
	for ctx.Err() == nil {
		screen.send([]byte("\n"))
		cell, err := read(prompt(screen, shell))
		switch word := strings.TrimSpace(cell); {
		case errors.Is(err, errDiscarded):
		case errors.Is(err, io.EOF) || ctx.Err() != nil || word == "exit" || word == "quit":
			return nil
		case err != nil:
			return agent.IoError.Errorf("cannot read the terminal: %w", err)
		case word != "":
			err := t.Once(ctx, func(ctx context.Context, ask tool.Asker) iter.Seq2[agent.Event, error] {
				return shell.Run(ctx, cell, ask)
			})
			t.Report(err)
			_, session, _ := shell.Status()
			t.Report(history.add(shell.Redact(cell), session)) // only now is a secret that the cell set known
		}
	}
	return nil
}

func greeting(screen *output, shell Shell) string {
	_, session, model := shell.Status()
	text := screen.paint(bold, "MoFA")
	if model != "" {
		text += textfmt.Dot + textfmt.Line(model)
	}
	if session != "" {
		text += textfmt.Dot + "session " + textfmt.Line(session)
	}
	if model == "" {
		const hint = "No model yet: set MOFA_MODEL or a provider's key, or try %agent set -m echo"
		text += "\n" + screen.paint(yellow, hint)
	}
	const keys = "Type a prompt or %help. Alt-Enter: new line. Ctrl-C: stop. Ctrl-D: leave."
	return text + "\n" + screen.paint(faint, keys)
}

func prompt(screen *output, shell Shell) string {
	name, _, _ := shell.Status()
	if name == "" || name == "default" {
		name = "mofa"
	}
	return screen.paint(speaker, textfmt.Brief(name, 24)+">") + " "
}

// readPlainly reads a cell where the editor cannot be used.
func (t Terminal) readPlainly(ctx context.Context, shell Shell, screen *output, prompt string) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer onInterrupt(cancel)()
	for cell := ""; ; prompt = "... " {
		fmt.Fprint(screen.file, prompt)
		line, err := readLine(ctx, t.In)
		cell += line
		switch {
		case ctx.Err() != nil:
			return "", errDiscarded
		case errors.Is(err, io.EOF) && cell != "":
			return cell, nil
		case err != nil:
			fmt.Fprintln(screen.file)
			return "", err
		case strings.HasSuffix(line, `\`):
			cell = strings.TrimSuffix(cell, `\`)
		case shell.IsComplete(cell):
			return cell, nil
		}
		cell += "\n"
	}
}
