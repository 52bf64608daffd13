package repl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"golang.org/x/term"

	"mofa/internal/textfmt"
)

// keepRoom scrolls the screen, if need be, so that two rows are free under the cursor. Without them
// the library's drawing creeps up over earlier output, unless it asks the terminal for the cursor's
// position at every key, which loses keys on a slow link and hangs where nothing answers.
const keepRoom = "\x1bD\x1bD\x1b[2A"

// editor reads cells from the process's own terminal, with editing, history and completion.
type editor struct {
	ctx    context.Context
	shell  Shell
	lines  *readline.Shell
	screen *output
	cooked *term.State
	pastes []string // each label in the line, then the text that it stands for
}

// newEditor returns nil if standard input is not a terminal.
func newEditor(ctx context.Context, shell Shell, history *history, screen *output) *editor {
	cooked, err := term.GetState(int(os.Stdin.Fd()))
	if err != nil {
		return nil
	}
	lines := readline.NewShell(inputrc.WithApp("mofa"))
	e := &editor{ctx: ctx, shell: shell, lines: lines, screen: screen, cooked: cooked}
	for name, value := range map[string]bool{
		"enable-bracketed-paste": true,
		"convert-meta":           false, // it would garble UTF-8
		"input-meta":             true,
		"output-meta":            true,
		"cursor-position-probe":  false,
	} {
		_ = lines.Config.Set(name, value) // it cannot fail
	}
	lines.History.Add("history", history)
	lines.Keymap.Register(map[string]func(){
		"insert-newline": func() { lines.Cursor().InsertAt('\n') },
		"complete":       e.tab,
		"menu-complete":  e.tab,
	})
	for _, altEnter := range [...]string{"\x1b\r", "\u008d"} { // the library spells it in two ways
		_ = lines.Config.Bind("emacs", altEnter, "insert-newline", false)
	}
	lines.SyntaxHighlighter = func(line []rune) string { return string(line) + keepRoom }
	lines.AcceptMultiline, lines.PasteTransformer = e.accepts, e.paste
	return e
}

// accepts reports whether Enter runs the cell. Otherwise it adds a line, in place of a final backslash.
func (e *editor) accepts(line []rune) bool {
	if cursor := e.lines.Cursor().Pos(); cursor == len(line) && cursor > 0 && line[cursor-1] == '\\' {
		e.lines.Line().CutRune(cursor - 1)
		e.lines.Cursor().Set(cursor - 1)
		return false
	}
	return e.shell.IsComplete(e.expand(string(line)))
}

// tab types as much as all the matches share, and lists them if that adds nothing. The library's
// own completion miscounts characters beyond ASCII.
func (e *editor) tab() {
	line, cursor := *e.lines.Line(), e.lines.Cursor().Pos()
	before := string(line[:cursor])
	if indent := before[strings.LastIndexByte(before, '\n')+1:]; before != indent && strings.TrimSpace(indent) == "" {
		e.lines.Cursor().InsertAt([]rune("    ")...) // for the body of a Python function
		return
	}
	matches, start := e.shell.Complete(e.ctx, string(line), len(before))
	matches = slices.DeleteFunc(matches, func(match string) bool { return textfmt.Clean(match) != match })
	if len(matches) == 0 || start < 0 || start > len(before) {
		return
	}
	shared := []rune(matches[0])
	for _, match := range matches {
		for !strings.HasPrefix(match, string(shared)) {
			shared = shared[:len(shared)-1]
		}
	}
	if len(matches) > 1 && len(string(shared)) <= len(before)-start {
		e.lines.Hint.SetTemporary(listMatches(matches))
		return
	}
	head := append([]rune(before[:start]), shared...)
	e.lines.Line().Set(slices.Concat(head, line[cursor:])...)
	e.lines.Cursor().Set(len(head))
}

func listMatches(matches []string) string {
	const most = 40
	list := textfmt.Line(strings.Join(matches[:min(len(matches), most)], " "))
	if len(matches) > most {
		list += " and " + textfmt.Number(len(matches)-most) + " more"
	}
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return strings.Join(textfmt.Wrap(strings.ReplaceAll(list, " ", "  "), max(width-1, 20)), "\r\n")
}

// paste puts a label in the line in place of text that the screen could not show, or that Enter
// would change.
func (e *editor) paste(text string) string {
	rows := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1
	width, height, _ := term.GetSize(int(os.Stdout.Fd()))
	if rows+len(text)/max(width, 20) < height-4 && textfmt.Clean(text) == text && !strings.HasSuffix(text, `\`) {
		return text
	}
	label := fmt.Sprintf("[paste %d: %s]", len(e.pastes)/2+1, textfmt.Count(rows, "line"))
	e.pastes = append(e.pastes, label, text)
	return label
}

func (e *editor) expand(line string) string { return strings.NewReplacer(e.pastes...).Replace(line) }

func (e *editor) read(prompt string) (string, error) {
	e.pastes = nil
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
		return e.expand(r.cell), r.err
	case <-e.ctx.Done(): // the library cannot be interrupted, so the terminal is restored for it
		e.screen.send([]byte("\x1b[?2004l\r\n"))
		_ = term.Restore(int(os.Stdin.Fd()), e.cooked)
		return "", e.ctx.Err()
	}
}
