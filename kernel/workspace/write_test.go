package workspace_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofa/kernel/session/sessiontest"
	"mofa/kernel/workspace"
)

func newFolder(t *testing.T) workspace.Folder {
	return workspace.Folder{Dir: t.TempDir(), Home: t.TempDir(), Notes: sessiontest.Manager(t, t.TempDir())}
}

// edit writes a file as its user would.
func edit(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyWhatMoFAWroteIsOverwrittenUnasked(t *testing.T) {
	folder := newFolder(t)
	write := func(text string, force bool, want string) {
		t.Helper()
		err := folder.WriteFile(t.Context(), workspace.Destination{Path: "~/a.md", Force: force}, []byte(text))
		got, _ := os.ReadFile(filepath.Join(folder.Home, "a.md"))
		if string(got) != want || (err == nil) != (text == want) {
			t.Errorf("after writing %q the file holds %q, and the error is %v", text, got, err)
		}
	}
	write("one", false, "one")
	write("two", false, "two")
	edit(t, folder.Path("~/a.md"), "mine")
	write("three", false, "mine")
	write("three", true, "three")

	edit(t, folder.Path("~/a.md"), "mine")
	for _, c := range [][2]string{{"", "mine"}, {" Y ", "four"}} {
		folder.Ask = func(context.Context, string, bool) (string, error) { return c[0], nil }
		write("four", false, c[1])
	}
}

func TestTextIsReadOnlyInItsStatedEncodingAndWithinItsLimit(t *testing.T) {
	folder := newFolder(t)
	edit(t, folder.Path("a.txt"), "caf\xe9")
	if text, err := folder.ReadText("a.txt", "windows-1252", 10); text != "café" || err != nil {
		t.Errorf("got %q and %v", text, err)
	}
	if _, err := folder.ReadText("a.txt", "", 10); err == nil || !strings.Contains(err.Error(), "--encoding") {
		t.Errorf("with no encoding: %v", err)
	}
	if _, err := folder.ReadText("a.txt", "windows-1252", 3); err == nil || !strings.Contains(err.Error(), "a.txt") {
		t.Errorf("past the limit: %v", err)
	}
}
