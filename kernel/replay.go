package kernel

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
	"mofa/kernel/replay"
	"mofa/kernel/session"
)

// Replay returns the caller's replay setting: its own, or else that of MOFA_REPLAY.
func (c *Caller) Replay() (replay.Setting, error) {
	c.mu.Lock()
	chosen := c.replay
	c.mu.Unlock()
	if chosen != nil {
		return *chosen, nil
	}
	setting, err := replay.Parse(c.Vars()["MOFA_REPLAY"])
	if setting.File != "" {
		setting.File = c.Path(setting.File)
	}
	return setting, err
}

// SetReplay changes the replay setting of the caller's seat.
func (k *Kernel) SetReplay(c *Caller, setting replay.Setting) error {
	if setting.File != "" {
		setting.File = c.Path(setting.File)
		if _, err := k.files.find(setting, session.Recording{}, false); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replay = &setting
	return nil
}

// noteRecorded remembers that a cell has recorded answers in a session.
func (c *Caller) noteRecorded(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Cell != nil && !slices.Contains(c.recorded, name) {
		c.recorded = append(c.recorded, name)
	}
}

// SaveRecording writes the answers of every session that the caller's cells have used to a file.
// It adds to a recording that is there, unless forced to replace it. It returns how many answers
// it has written, and how many the file has.
func (k *Kernel) SaveRecording(ctx context.Context, c *Caller, to Destination) (added, all int, err error) {
	store, err := k.store(c)
	if err != nil {
		return 0, 0, err
	}
	names := append(c.notebook.UsedSessions(), c.Session())
	c.mu.Lock()
	names = append(names, c.recorded...)
	c.mu.Unlock()
	slices.Sort(names)
	var recordings []session.Recording
	for _, name := range slices.Compact(names) {
		more, err := store.Recordings(session.Key{Scope: c.scope(), Name: name})
		if err != nil {
			return 0, 0, err
		}
		recordings = append(recordings, more...)
	}
	slices.SortStableFunc(recordings, func(a, b session.Recording) int { return a.Time.Compare(b.Time) })
	for i, r := range recordings { // a secret may have become known since
		recordings[i].Answer = k.masking(c).forStore().JSON(r.Answer)
	}
	lines, count := new(replay.File).Missing(recordings)
	if count == 0 {
		return 0, 0, agent.SessionError.Errorf("session %s has no answers to save yet", c.Session())
	}
	if had, err := k.files.count(c.Path(to.Path)); err == nil && !to.Force {
		added, err = k.files.add(c.Path(to.Path), recordings)
		return added, had + added, err
	}
	return count, count, k.writeBytes(ctx, c, to, lines)
}

// recordingFiles keeps the recording file that was used last in memory.
type recordingFiles struct {
	mu      sync.Mutex
	read    os.FileInfo
	answers replay.File
}

func (f *recordingFiles) find(setting replay.Setting, wanted session.Recording, standIn bool) (*session.Recording, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(setting.File); err != nil && (setting.Mode == replay.Only || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	return f.answers.Find(wanted, standIn), nil
}

func (f *recordingFiles) count(path string) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.load(path)
	return f.answers.Answers, err
}

func (f *recordingFiles) load(path string) error {
	now, err := os.Stat(path)
	if err == nil && f.read != nil && os.SameFile(now, f.read) && now.Size() == f.read.Size() && now.ModTime().Equal(f.read.ModTime()) {
		return nil
	}
	f.read, f.answers = nil, replay.File{}
	if err := readFile(path, func(r io.Reader) error { return f.answers.Read(r) }); err != nil {
		return err
	}
	f.read = now
	return nil
}

// add appends to a file the answers that it does not have yet, and returns their count.
func (f *recordingFiles) add(path string, recordings []session.Recording) (int, error) {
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
		return 0, ioError(err)
	}
	f.read, _ = os.Stat(path) // without it, the file is read again
	return count, f.answers.Read(bytes.NewReader(lines))
}
