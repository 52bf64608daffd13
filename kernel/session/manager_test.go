package session_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/session/sessiontest"
)

type manager struct {
	*session.Manager
	t *testing.T
}

func newManager(t *testing.T, prompts ...string) manager {
	m := manager{sessiontest.Manager(t, t.TempDir()), t}
	for _, prompt := range prompts {
		m.check(nil, m.AddMessage("", llm.User, prompt))
	}
	return m
}

func (m manager) check(_ any, err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// holds checks the prompts that a session shows, and how many turns it has in all.
func (m manager) holds(name, want string, turns int) {
	m.t.Helper()
	s, err := m.Find(name)
	m.check(nil, err)
	var prompts []string
	for _, turn := range m.Seen(s) {
		prompts = append(prompts, turn.Prompt())
	}
	if got := strings.Join(prompts, " "); got != want || len(s.Turns) != turns {
		m.t.Errorf("session %s shows %q of %d turns, want %q of %d", s.Name, got, len(s.Turns), want, turns)
	}
}

func TestUndoAndStartingOverOnlyHide(t *testing.T) {
	m := newManager(t, "a", "b", "c")
	m.check(m.Undo())
	m.holds("", "a b", 3)
	m.check(m.StartOver("", false))
	m.holds("", "", 3)
	if _, err := m.Undo(); agent.KindOf(err) != agent.SessionError {
		t.Errorf("got %v", err)
	}
}

func TestAForkIsIndependent(t *testing.T) {
	m := newManager(t, "a", "b", "c")
	m.check(m.Fork(t.Context(), "early", 2))
	m.check(nil, m.AddMessage("early", llm.User, "d"))
	m.holds("", "a b c", 3)
	m.check(m.Erase(t.Context(), "", false))
	m.holds("early", "a b d", 3)
}

func TestImportingTwiceChangesNothingAndABadFileNothingAtAll(t *testing.T) {
	m, path := newManager(t, "a", "b"), filepath.Join(t.TempDir(), "s.jsonl")
	s, err := m.Public()
	var file strings.Builder
	m.check(nil, err)
	m.check(nil, s.WriteJSONL(&file))
	m.check(nil, os.WriteFile(path, []byte(file.String()), 0o600))
	m.check(m.Import(t.Context(), path, "copy"))
	m.check(m.Import(t.Context(), path, "copy"))
	m.holds("copy", "a b", 2)

	m.check(nil, os.WriteFile(path, []byte(file.String()+"{broken\n"), 0o600))
	if _, err := m.Import(t.Context(), path, "copy"); err == nil || !strings.Contains(err.Error(), "line 4") {
		t.Errorf("got %v", err)
	}
	m.holds("copy", "a b", 2)
}

func TestWhatIsStoredIsMasked(t *testing.T) {
	m := newManager(t)
	m.Masker.Set.AddKey("KEY", "sk-test-0123456789")
	m.check(nil, m.AddMessage("", llm.User, "use sk-test-0123456789"))
	manager{sessiontest.Manager(t, m.Dir), t}.holds("", "use [hidden]", 1)
}

func TestWorkNoticesThatItsSessionWasErased(t *testing.T) {
	m := newManager(t, "a")
	var life session.Lifetime
	m.check(nil, m.Update("", life.Check))
	m.check(m.Erase(t.Context(), "", true))
	if err := m.Update("", life.Check); err == nil || !strings.Contains(err.Error(), "erased") {
		t.Errorf("got %v", err)
	}
}
