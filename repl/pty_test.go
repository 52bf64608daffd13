package repl

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"mofa/kernel/agent"
	"mofa/kernel/env"
	"mofa/kernel/tool"
)

const patient = 30 * time.Second

// TestMain lets the test binary be the program under test, since the editor and Ctrl-C need a
// process with a terminal of its own.
func TestMain(m *testing.M) {
	terminal := Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Env: env.Parse(os.Environ())}
	switch cell := terminal.Env["REPL_TEST"]; cell {
	case "":
		m.Run()
	case "loop":
		terminal.Report(terminal.Loop(context.Background(), testShell{}, terminal.Env["REPL_HISTORY"]))
	default:
		terminal.Report(terminal.Once(context.Background(), func(
			ctx context.Context, ask tool.Asker,
		) iter.Seq2[agent.Event, error] {
			return testShell{}.Run(ctx, cell, ask)
		}))
	}
}

type testShell struct{}

func (testShell) Run(ctx context.Context, cell string, ask tool.Asker) iter.Seq2[agent.Event, error] {
	return agent.Stream(ctx, func(ctx context.Context) (err error) {
		switch cell {
		case "slow":
			agent.Emit(ctx, agent.Delta("partial"))
			<-ctx.Done()
			return agent.ErrInterrupted
		case "styled":
			for _, piece := range []string{"**bo", "ld** \x1b", "]0;title\a", "\xc2", "\x9bend"} {
				agent.Emit(ctx, agent.Delta(piece))
			}
		case "abandon":
			ctx, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			defer cancel()
			_, _ = ask(ctx, "Sure? ", false)
		case "ask", "hide":
			cell, err = ask(ctx, "Sure? ", cell == "hide")
			cell = strings.ToUpper(cell)
		}
		if err == nil {
			agent.Emit(ctx, agent.Info(fmt.Sprintf("ran %q", cell)))
		}
		return err
	})
}

func (testShell) Complete(_ context.Context, code string, cursor int) (matches []string, start int) {
	start = strings.LastIndexByte(code[:cursor], ' ') + 1
	for _, word := range []string{"%session", "%set", "名前.csv"} {
		if strings.HasPrefix(word, code[start:cursor]) {
			matches = append(matches, word)
		}
	}
	return matches, start
}

func (testShell) IsComplete(code string) bool {
	return !strings.HasPrefix(code, "%%") || strings.HasSuffix(code, "\n")
}
func (testShell) Redact(code string) string              { return strings.ReplaceAll(code, "hunter2", "***") }
func (testShell) Status() (agent, session, model string) { return "default", "otter", "echo" }

// user sits at a pseudo-terminal on which the program runs.
type user struct {
	t       *testing.T
	cmd     *exec.Cmd
	pty     *os.File
	cooked  *term.State
	history string

	mu   sync.Mutex
	seen string
	read int
}

func start(t *testing.T, mode string, vars ...string) *user {
	master, tty, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	_ = pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80})
	u := &user{t: t, cmd: exec.Command(os.Args[0]), pty: master, history: filepath.Join(t.TempDir(), "history")}
	u.cooked = must(term.GetState(int(master.Fd())))
	u.cmd.Env = append([]string{
		"TERM=xterm", "INPUTRC=/dev/null", "REPL_TEST=" + mode, "REPL_HISTORY=" + filepath.Dir(u.history),
	}, vars...)
	u.cmd.Stdout, u.cmd.Stderr = tty, tty
	u.cmd.Stdin = tty
	if mode != "loop" {
		u.cmd.Stdin = strings.NewReader("piped\n")
	}
	u.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	if err := u.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = u.cmd.Process.Kill()
		tty.Close()
		master.Close()
	})
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := master.Read(buf)
			if err != nil {
				return
			}
			u.mu.Lock()
			u.seen += string(buf[:n])
			u.mu.Unlock()
		}
	}()
	return u
}

// sees waits for text, and returns all that came since the last wait.
func (u *user) sees(text string) string {
	u.t.Helper()
	for deadline := time.Now().Add(patient); ; time.Sleep(2 * time.Millisecond) {
		u.mu.Lock()
		unread := u.seen[u.read:]
		u.mu.Unlock()
		if i := strings.Index(unread, text); i >= 0 {
			u.read += i + len(text)
			return unread[:i+len(text)]
		}
		if time.Now().After(deadline) {
			u.t.Fatalf("never saw %q in %q", text, unread)
		}
	}
}

// types presses keys once the screen shows after.
func (u *user) types(after, keys string) {
	u.t.Helper()
	u.sees(after)
	must(u.pty.WriteString(keys))
}

func (u *user) runs(keys, cell string) {
	u.t.Helper()
	u.types("mofa>", keys)
	u.sees(fmt.Sprintf("ran %q", cell))
}

func (u *user) seesCleanExit() {
	u.t.Helper()
	defer time.AfterFunc(patient, func() { _ = u.cmd.Process.Kill() }).Stop()
	if err := u.cmd.Wait(); err != nil {
		u.t.Error(err)
	}
	if !reflect.DeepEqual(must(term.GetState(int(u.pty.Fd()))), u.cooked) {
		u.t.Error("the terminal was not restored")
	}
}

func TestEditing(t *testing.T) {
	u := start(t, "loop")
	u.sees("session otter")
	u.runs("é中\\\rb\x1b\rc\r", "é中\nb\nc")
	u.runs("\x1b[A\r", "é中\nb\nc")
	u.runs("%%x\rif a:\r\tb\r\r", "%%x\nif a:\n    b\n")
	u.runs("\x1b[200~a\tb\r\tc\x1b[201~\r", "a\tb\n\tc")
	tall := strings.Repeat("x\n", 50) + "\f\\"
	u.runs("see \x1b[200~"+tall+"\x1b[201~\r", "see "+tall)
	u.runs("é 名\t %ses\t\r", "é 名前.csv %session")
	u.types("mofa>", "%se\t")
	u.types("%session  %set", "\x03")
	u.sees("\x1b[?2004l")
	u.runs("key hunter2\r", "key hunter2")
	u.types("mofa>", "\x04")
	u.seesCleanExit()
	if history := string(must(os.ReadFile(u.history))); !strings.Contains(history, "\"key ***\"\t") {
		t.Errorf("the history is %q", history)
	}
}

func TestInterruptsAndQuestions(t *testing.T) {
	for _, kind := range []string{"xterm", "dumb"} {
		u := start(t, "loop", "TERM="+kind)
		u.types("mofa>", "slow\r")
		u.types("partial", "\x03")
		u.sees("Interrupted.")
		u.types("mofa>", "ask\r")
		u.types("Sure? ", "yes\r")
		u.sees(`ran "YES"`)
		u.types("mofa>", "hide\r")
		u.types("Sure? ", "secret\r")
		if screen := u.sees(`ran "SECRET"`); strings.Contains(screen, "secret") {
			t.Errorf("hidden input was shown: %q", screen)
		}
		for _, cell := range []string{"ask", "hide"} {
			u.types("mofa>", cell+"\r")
			u.types("Sure? ", "half\x03")
			u.sees("Interrupted.")
		}
		u.runs("abandon\r", "abandon")
		u.runs("next\\\rline\r", "next\nline")
		u.types("mofa>", "exit\r")
		u.seesCleanExit()
	}
}

func TestTerminationRestoresTheTerminal(t *testing.T) {
	u := start(t, "loop")
	u.sees("mofa>")
	_ = u.cmd.Process.Signal(syscall.SIGTERM)
	u.sees("\x1b[?2004l")
	u.seesCleanExit()
}

func TestAsksOnTheTerminalWhenInputIsPiped(t *testing.T) {
	u := start(t, "ask")
	u.types("Sure? ", "yes\r")
	u.sees(`ran "YES"`)
	u.seesCleanExit()
}

func TestOnlyOurOwnEscapesReachTheTerminal(t *testing.T) {
	for setting, want := range map[string]string{
		"TERM=xterm": "\x1b[0;1mbold\x1b[0m end\r\n",
		"NO_COLOR=1": "**bold** end\r\nran",
		"TERM=dumb":  "**bold** end\r\nran",
	} {
		u := start(t, "styled", setting)
		u.sees(want)
		u.seesCleanExit()
	}
}
