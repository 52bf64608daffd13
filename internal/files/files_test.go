package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTextIsReadRightOrRefused(t *testing.T) {
	long := strings.Repeat("語\n", 5000)
	for _, c := range [][3]string{
		{"", "", ""},
		{"", "é", "é"},
		{"", "\uFEFFa\uFFFD", "a\uFFFD"},
		{"", "\xff\xfeh\x00\xe9\x00", "hé"},
		{"", "\xfe\xff\x00h\x00\xe9", "hé"},
		{"", long, long},
		{"UTF8", "\xe9", "line 1: it is not UTF-8 text"},
		{"", long + "caf\xe9", "line 5001: it is not UTF-8 text"},
		{"", "\uFEFFa\n\xe9 b", "line 2: it is not UTF-8 text"},
		{"", "h\x00i\x00", "line 1: it holds a NUL byte, so it is not UTF-8 text"},
		{"utf-16le", "h\x00i\x00", "hi"},
		{"Latin-1", "\xa34 \x96 caf\xe9", "£4 – café"},
		{"windows-1252", "\uFEFFé", "é"},
		{"shift_jis", "\x8c\xea", "語"},
		{"shift_jis", "a\n\x8c", "line 2: it is not shift_jis text"},
	} {
		encoding := must(EncodingNamed(c[0]))
		for _, r := range []io.Reader{strings.NewReader(c[1]), iotest.OneByteReader(strings.NewReader(c[1]))} {
			got, err := io.ReadAll(encoding.Reader(r))
			if err != nil {
				got = []byte(err.Error())
			}
			if string(got) != c[2] {
				t.Errorf("%.30q as %q gave %.50q, want %.50q", c[1], c[0], got, c[2])
			}
		}
	}
	if _, err := EncodingNamed("ansi"); err == nil || !strings.Contains(err.Error(), "windows-1252") {
		t.Errorf("got %v", err)
	}
}

func save(t *testing.T, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantFolder(t *testing.T, dir, want string) {
	t.Helper()
	var files []string
	for _, entry := range must(os.ReadDir(dir)) {
		files = append(files, entry.Name()+"="+string(must(os.ReadFile(filepath.Join(dir, entry.Name())))))
	}
	if got := strings.Join(files, " "); got != want {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func draft(t *testing.T, path, content string) *Draft {
	d := must(Create(path, 0o666))
	t.Cleanup(d.Discard)
	must(d.WriteString(content))
	return d
}

func TestOnlyACommitChangesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.csv")
	save(t, path, "old")
	draft(t, path, strings.Repeat("x", 10_000)).Discard()
	wantFolder(t, dir, "a.csv=old")
	if err := errors.Join(os.Symlink("a.csv", path+"2"), draft(t, path+"2", "new").Commit()); err != nil {
		t.Fatal(err)
	}
	wantFolder(t, dir, "a.csv=new a.csv2=new")
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
}

func TestAnEditInTheMeantimeIsKept(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.csv")
	for _, c := range [][3]string{{"made", "one", "a.new.csv"}, {"mine", "two", "a.new-2.csv"}} {
		d := draft(t, path, c[1])
		save(t, path, c[0])
		if err := d.Commit(); !errors.Is(err, EditedError{"a.csv", c[2]}) {
			t.Errorf("got %v", err)
		}
	}
	wantFolder(t, dir, "a.csv=mine a.new-2.csv=two a.new.csv=one")
	d := draft(t, path, "three")
	save(t, path, "mine") // saving the same content does not count as an edit
	if err := d.Commit(); err != nil {
		t.Error(err)
	}
	wantFolder(t, dir, "a.csv=three a.new-2.csv=two a.new.csv=one")
}

func TestOnlyTheScratchFilesOfTheDeadAreSwept(t *testing.T) {
	dir := t.TempDir()
	root := must(os.OpenRoot(dir))
	defer root.Close()
	living, dead := must(namedScratch(root, 0o600)), must(namedScratch(root, 0o600))
	defer living.remove()
	must(living.WriteString("living"))
	must(dead.WriteString("dead"))
	dead.Close()
	save(t, filepath.Join(dir, ".mine.part"), "mine")
	if err := errors.Join(draft(t, filepath.Join(dir, "a"), "a").Commit(), living.moveTo("b")); err != nil {
		t.Fatal(err)
	}
	wantFolder(t, dir, ".mine.part=mine a=a b=living")
}
