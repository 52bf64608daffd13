package kernel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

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
		if _, err := k.files.find(setting, session.Match{}, false); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replay = &setting
	return nil
}

// SaveRecording writes the answers of the current session to a file, and returns their count.
func (k *Kernel) SaveRecording(ctx context.Context, c *Caller, to Destination) (int, error) {
	store, err := k.store(c)
	if err != nil {
		return 0, err
	}
	recordings, err := store.Recordings(c.key(""))
	if err != nil {
		return 0, err
	}
	lines, count := replay.Encode(recordings)
	if count == 0 {
		return 0, agent.SessionError.Errorf("session %s has no answers to save yet", c.Session())
	}
	if _, err := k.files.find(replay.Setting{Mode: replay.Only, File: c.Path(to.Path)}, session.Match{}, false); err == nil {
		to.Force = true // an earlier recording, such as the committed one in a fresh clone
	}
	return count, k.writeBytes(ctx, c, to, lines)
}

// recordingFiles keeps the recording file that was used last in memory.
type recordingFiles struct {
	mu      sync.Mutex
	read    os.FileInfo
	answers replay.File
}

func (f *recordingFiles) find(setting replay.Setting, match session.Match, anyDefault bool) (*session.Recording, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(setting.File); err != nil && (setting.Mode == replay.Only || !errors.Is(err, fs.ErrNotExist)) {
		return nil, err
	}
	return f.answers.Find(match, anyDefault), nil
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

// add appends to a file the answers that it does not have yet.
func (f *recordingFiles) add(path string, recordings []session.Recording) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	lines, count := replay.Encode(slices.DeleteFunc(slices.Clone(recordings), func(r session.Recording) bool {
		held := f.answers.Find(r.Match, false)
		return held != nil && held.Time.Equal(r.Time)
	}))
	if count == 0 {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err == nil {
		_, err = file.Write(lines)
		f.read, _ = file.Stat()
		err = cmp.Or(err, file.Close(), f.answers.Read(bytes.NewReader(lines)))
	}
	return ioError(err)
}
