package replay

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"mofa/internal/files"
	"mofa/kernel/agent"
	"mofa/kernel/run"
	"mofa/kernel/session"
	"mofa/kernel/workspace"
)

// Files keeps the recording file that was used last in memory. The zero value is ready, and it is safe
// for concurrent use.
type Files struct {
	mu      sync.Mutex
	read    os.FileInfo
	answers File
}

func (f *Files) find(setting Setting, wanted run.Reuse, standIn bool) (*session.Recording, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(setting.File); err != nil && (setting.Mode == Only || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	return f.answers.Find(wanted, standIn), nil
}

// Check reports why the file of a setting cannot be used, if it cannot.
func (f *Files) Check(setting Setting) error {
	_, err := f.find(setting, run.Reuse{}, false)
	return err
}

func (f *Files) count(path string) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.load(path)
	return f.answers.Answers, err
}

func (f *Files) load(path string) error {
	now, err := os.Stat(path)
	if err == nil && f.read != nil && os.SameFile(now, f.read) &&
		now.Size() == f.read.Size() && now.ModTime().Equal(f.read.ModTime()) {
		return nil
	}
	f.read, f.answers = nil, File{}
	if err := files.Read(path, func(r io.Reader) error { return f.answers.Read(r) }); err != nil {
		return err
	}
	f.read = now
	return nil
}

// add appends to a file the answers that it does not have yet, and returns their count.
func (f *Files) add(path string, recordings []session.Recording) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	lines, count := f.answers.Missing(recordings)
	if count == 0 {
		return 0, nil
	}
	if err := files.AppendLines(path, lines, 0o666); err != nil {
		return 0, files.IOError(err)
	}
	f.read, _ = os.Stat(path) // without it, the file is read again
	return count, f.answers.Read(bytes.NewReader(lines))
}

// Save writes the answers of some sessions to a file. It adds to a recording that is there, unless
// forced to replace it. It returns how many answers it has written, and how many the file has.
func (f *Files) Save(
	ctx context.Context, sessions *session.Manager, names []string, folder workspace.Folder, to workspace.Destination,
) (added, all int, err error) {
	var recordings []session.Recording
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		more, err := sessions.Recordings(name)
		if err != nil {
			return 0, 0, err
		}
		recordings = append(recordings, more...)
	}
	slices.SortStableFunc(recordings, func(a, b session.Recording) int { return a.Answered.Compare(b.Answered) })
	for i, r := range recordings { // a secret may have become known since
		recordings[i].Answer = sessions.Masker.JSON(r.Answer)
	}
	lines, count := new(File).Missing(recordings)
	if count == 0 {
		return 0, 0, agent.SessionError.Errorf("session %s has no answers to save yet", sessions.Key("").Name)
	}
	if had, err := f.count(folder.Path(to.Path)); err == nil && !to.Force {
		added, err = f.add(folder.Path(to.Path), recordings)
		return added, had + added, err
	}
	return count, count, folder.WriteFile(ctx, to, lines)
}
