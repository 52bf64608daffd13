package proc

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofa/internal/proc/proctest"
	"mofa/kernel/env"
)

func start(t *testing.T, command Command) *Child {
	t.Helper()
	child, err := Start(command)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { child.Stop(0) })
	return child
}

func TestGrandchildEndsWhenWeAreKilled(t *testing.T) {
	if path := os.Getenv("WITNESS"); path != "" {
		start(t, Command{Args: []string{"sh", "-c", `sleep 600 > "$0" & wait`, path}}).Wait()
		return
	}
	witness := proctest.NewWitness(t)
	self, _ := os.Executable()
	// The parent's own child is in another group, out of this Stop's reach.
	parent := start(t, Command{Args: []string{self, "-test.run=" + t.Name()}, Env: env.Vars{"WITNESS": witness.Path}})
	witness.Started(t)
	parent.Stop(0)
	witness.Ended(t)
}

func TestBothStreamsReachTheOutput(t *testing.T) {
	var output strings.Builder
	state := start(t, Command{Args: []string{"sh", "-c", "echo first; echo last >&2; exit 4"}, Output: &output}).Wait()
	if state.ExitCode() != 4 || output.String() != "first\nlast\n" {
		t.Errorf("%v: %q", state, output.String())
	}
}

func TestProgramComesFromTheCallersPath(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("/bin/sh", filepath.Join(dir, "mine")); err != nil {
		t.Fatal(err)
	}
	for _, command := range []Command{
		{Args: []string{"mine"}, Env: env.Vars{"PATH": dir}},
		{Args: []string{"./mine"}, Dir: dir},
	} {
		if state := start(t, command).Wait(); !state.Success() {
			t.Errorf("%v: %v", command, state)
		}
	}
	t.Chdir(dir)
	for _, name := range []string{"mine", "./absent", ""} {
		if _, err := Start(Command{Args: []string{name}, Env: env.Vars{"PATH": ".:"}}); err == nil {
			t.Errorf("%q was started", name)
		}
	}
}
