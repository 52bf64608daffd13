package sqlite

import (
	"embed"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/mattn/go-sqlite3"

	"mofa/kernel/agent"
	"mofa/kernel/session"
)

const (
	// applicationID is "MoFA", and tells our files from other SQLite databases.
	applicationID = 0x4d6f4641
	// patience is how long to wait for another process's lock.
	patience = 30 * time.Second
)

//go:embed migrations/*.sql
var migrations embed.FS

// creating keeps a descriptor from being closed while SQLite uses its file, which would drop the
// locks that this process holds on it.
var creating sync.Mutex

// Open opens the store at path, and creates it if need be, readable by its owner alone.
// An empty path opens a new store in memory. A file that is damaged, is not a store or comes from
// a newer version is refused and left untouched. One that cannot be written can still be read.
func Open(path string) (*Store, error) {
	if path != "" {
		if err := create(path); err != nil {
			return nil, agent.SessionError.Errorf("cannot create the store: %w; set MOFA_HOME to a folder that can be written", err)
		}
	}
	s := &Store{path: path, cache: map[session.Key]*loaded{}}
	if err := s.connect(); err != nil {
		return nil, s.explain(err)
	}
	if err := s.prepare(); err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

// create makes the file before SQLite does, so that it and its journals are private.
func create(path string) error {
	creating.Lock()
	defer creating.Unlock()
	if _, err := os.Stat(path); !os.IsNotExist(err) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) prepare() error {
	steps, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var version int
	readVersion := func() (err error) {
		version, err = s.version(len(steps))
		return err
	}
	if err := s.read(readVersion); err != nil {
		return err
	}
	if err := s.chooseJournal(); err != nil || version == len(steps) {
		return err
	}
	return s.write(func() error {
		if err := readVersion(); err != nil { // another process may have got here first
			return err
		}
		for _, step := range steps[version:] {
			script, err := migrations.ReadFile("migrations/" + step.Name())
			if err != nil {
				return err
			}
			if err := s.exec(string(script)); err != nil {
				return err
			}
		}
		return s.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
	})
}

// version returns how many migrations the store has had.
func (s *Store) version(latest int) (version int, err error) {
	var application, objects int
	for query, into := range map[string]*int{
		"PRAGMA application_id": &application, "PRAGMA user_version": &version, "SELECT count(*) FROM sqlite_schema": &objects,
	} {
		if err := s.one(query, nil, into); err != nil {
			return 0, err
		}
	}
	switch {
	case version < 0 || application != applicationID && (objects > 0 || version > 0):
		return 0, agent.SessionError.Errorf("%s is a database of another program; move it away, or set MOFA_HOME to another folder", s.path)
	case version > latest:
		return 0, agent.SessionError.Errorf("the store %s comes from a newer MoFA (format %d, where this one reads up to %d); upgrade MoFA, or set MOFA_HOME to another folder", s.path, version, latest)
	}
	return version, nil
}

// chooseJournal turns the write-ahead log on, except on a network file system, where its shared
// memory is unsafe. The switch can fail at once in spite of the busy timeout, so it is retried.
func (s *Store) chooseJournal() error {
	if s.path == "" || s.readOnly {
		return nil
	}
	mode := "WAL"
	if onNetwork(s.path) {
		mode = "DELETE"
	}
	for deadline := time.Now().Add(patience); ; time.Sleep(rand.N(10 * time.Millisecond)) {
		err := s.exec("PRAGMA journal_mode = " + mode)
		if code(err) != sqlite3.ErrBusy || time.Now().After(deadline) {
			return err
		}
	}
}
