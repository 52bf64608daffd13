package kernel

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mofa/kernel/agent"
	"mofa/kernel/session"
)

const memoryPrefix = "memory:"

// InMemory returns a value for [Caller.Store]: a store in memory that starts empty and is private
// to those who know its id. It lasts until [Kernel.Release].
func InMemory(id string) string { return memoryPrefix + id }

// Release frees a store from [InMemory].
func (k *Kernel) Release(id string) error {
	store, err := k.stores.at("")
	if err != nil {
		return err
	}
	return store.EraseTenant(id)
}

func (c *Caller) inMemory() bool { return strings.HasPrefix(c.Store, memoryPrefix) }

// scope is the caller's scope in its store. The stores in memory are tenants of one database.
func (c *Caller) scope() session.Scope {
	if id, ok := strings.CutPrefix(c.Store, memoryPrefix); ok {
		return session.Scope{Tenant: id, User: strconv.Quote(c.Tenant) + c.User}
	}
	return c.Scope
}

// key names a session of the caller, the current one for "".
func (c *Caller) key(name string) session.Key {
	if name == "" {
		return session.Key{Scope: c.scope(), Name: c.Session()}
	}
	return session.Key{Scope: c.scope(), Name: c.notebook.Session(name)}
}

// onDisk returns the caller with the default store in place of one in memory.
func (c *Caller) onDisk() *Caller {
	moved := *c
	if c.inMemory() {
		moved.Store = ""
	}
	return &moved
}

// Home returns the folder of the caller's default store, or "" if it has none.
func (c *Caller) Home() string {
	vars := c.Vars()
	if vars["MOFA_HOME"] == "" && vars["HOME"] == "" {
		return ""
	}
	return c.Path(cmp.Or(vars["MOFA_HOME"], "~/.mofa"))
}

func (k *Kernel) store(c *Caller) (session.Store, error) {
	if c.inMemory() {
		return k.stores.at("")
	}
	dir := c.Store
	if dir == "" {
		dir = c.Home()
	}
	if dir == "" {
		return nil, agent.ConfigError.Errorf("there is no folder for the store; set MOFA_HOME or HOME")
	}
	return k.stores.at(filepath.Join(c.Path(dir), "mofa.db"))
}

// maxConnected is how many stores keep their descriptors while they are not in use.
const maxConnected = 8

// stores opens each store on first use.
type stores struct {
	open   func(path string) (session.Store, error)
	mu     sync.Mutex
	byPath map[string]openStore
	// connected holds the paths of the stores that were used last, the latest at the end.
	connected []string
}

type openStore struct {
	session.Store
	file os.FileInfo
}

// isAt reports whether the store's file is still at path. Turns written to one that has been
// deleted or replaced would be lost.
func (s openStore) isAt(path string) bool {
	if path == "" {
		return true
	}
	file, err := os.Stat(path)
	return err == nil && os.SameFile(file, s.file)
}

func (s *stores) at(path string) (session.Store, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.noteUse(path)
	if store, ok := s.byPath[path]; ok && store.isAt(path) {
		return store.Store, nil
	} else if ok {
		store.Close()
		delete(s.byPath, path)
	}
	store, err := s.open(path)
	if err != nil {
		return nil, err
	}
	if s.byPath == nil {
		s.byPath = map[string]openStore{}
	}
	file, _ := os.Stat(path)
	s.byPath[path] = openStore{store, file}
	return store, nil
}

// noteUse suspends the store that has been idle longest, once too many are connected.
func (s *stores) noteUse(path string) {
	s.connected = append(slices.DeleteFunc(s.connected, func(other string) bool { return other == path }), path)
	if len(s.connected) <= maxConnected {
		return
	}
	if idle, ok := s.byPath[s.connected[0]]; ok {
		_ = idle.Suspend() // all that it was given is on disk
	}
	s.connected = s.connected[1:]
}

func (s *stores) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, store := range s.byPath {
		err = errors.Join(err, store.Close())
	}
	clear(s.byPath)
	return err
}
