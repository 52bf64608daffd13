package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/tool"
)

// Every operation here takes a session's name, and means the caller's current session by "".

const maxSessionName = 512

func checkSessionName(name string) error {
	if len(name) > maxSessionName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return agent.InvalidArgument.Errorf("a session's name is one line of text, of at most %d bytes", maxSessionName)
	}
	return nil
}

// LoadSession returns a session, or nil if there is none.
func (k *Kernel) LoadSession(c *Caller, name string) (*session.Session, error) {
	store, err := k.store(c)
	if err != nil {
		return nil, err
	}
	return store.Load(c.key(name))
}

// FindSession is like LoadSession, but a named session must exist, and the current one is empty
// before its first turn.
func (k *Kernel) FindSession(c *Caller, name string) (*session.Session, error) {
	s, err := k.LoadSession(c, name)
	switch {
	case s != nil || err != nil:
		return s, err
	case c.key(name).Name == c.Session():
		return &session.Session{Name: c.Session(), Created: time.Now(), Updated: time.Now()}, nil
	}
	return nil, agent.SessionError.Errorf("there is no session %s; %%session list shows them", name)
}

func (k *Kernel) updateSession(c *Caller, name string, change func(*session.Session) error) error {
	if err := checkSessionName(name); err != nil {
		return err
	}
	return k.update(c, c.key(name), change)
}

// update is the store's boundary: whatever a change adds to a session is masked here.
func (k *Kernel) update(c *Caller, key session.Key, change func(*session.Session) error, recordings ...session.Recording) error {
	store, err := k.store(c)
	if err != nil {
		return err
	}
	masker := k.masking(c).forStore()
	return c.notebook.Update(store, key, func(s *session.Session) error {
		before := slices.Clone(s.Turns)
		err := change(s)
		s.Mask(masker, before)
		return err
	}, recordings...)
}

// EnsureSession returns a session, which it creates if need be.
func (k *Kernel) EnsureSession(c *Caller, name string) (*session.Session, error) {
	if s, err := k.LoadSession(c, name); s != nil || err != nil {
		return s, err
	}
	if err := k.updateSession(c, name, func(*session.Session) error { return nil }); err != nil {
		return nil, err
	}
	return k.FindSession(c, name)
}

// UseSession continues a session, which it creates if need be.
func (k *Kernel) UseSession(ctx context.Context, c *Caller, name string) (*session.Session, error) {
	err := k.updateSession(c, name, func(s *session.Session) error {
		c.touch(s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.pickSession(ctx, name)
	return k.FindSession(c, name)
}

// touch marks a session as the one that `mofa -c` continues, if the caller is at a terminal.
func (c *Caller) touch(s *session.Session) {
	if c.Terminal {
		s.UsedInTerminal = time.Now()
	}
}

// Select makes a session the seat's current one, and neither creates nor marks it.
func (s *Seat) Select(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current.Session = name
}

func (c *Caller) pickSession(ctx context.Context, name string) {
	if own := c.notebook.Session(name); own != name {
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("This notebook is a copy, so it works in %s and leaves the original's session %s alone.", own, name)))
	}
	c.Select(name)
	c.notebook.PickSession(c.cellID(), name)
}

// NewSession starts a session over and uses it. For "" it makes a name up. It returns how many
// turns that has hidden; those of the cells below the caller's stay.
func (k *Kernel) NewSession(ctx context.Context, c *Caller, name string) (hidden int, err error) {
	if name != "" {
		err = k.updateSession(c, name, func(s *session.Session) error {
			hidden = c.startOver(s, session.Setup{})
			return nil
		})
	} else if name = c.notebook.EarlierSession(); c.cellID() == "" || !strings.HasPrefix(name, unnamed+"-") {
		name = newName(unnamed)
	}
	if err == nil {
		c.pickSession(ctx, name)
	}
	return hidden, err
}

// HideTurns empties a session's context, and returns how many turns that has hidden. It keeps its model.
func (k *Kernel) HideTurns(c *Caller, name string) (hidden int, err error) {
	err = k.updateSession(c, name, func(s *session.Session) error {
		hidden = c.startOver(s, c.setupOf(s, c.seen(s)))
		return nil
	})
	return hidden, err
}

func (c *Caller) startOver(s *session.Session, base session.Setup) (hidden int) {
	c.touch(s)
	s.Base = base
	seen := c.seen(s)
	s.Hide(session.Cleared, seen...)
	return len(seen)
}

// LastInTerminal returns the name of the session that was last used from a terminal.
func (k *Kernel) LastInTerminal(c *Caller) (string, error) {
	store, err := k.store(c)
	if err != nil {
		return "", err
	}
	name, err := store.LastInTerminal(c.scope())
	if name == "" && err == nil {
		err = agent.SessionError.Errorf("no session has been used from a terminal yet; start one by leaving out -c")
	}
	return name, err
}

// Sessions lists the sessions that changed last, newest first: all of them if limit is 0.
func (k *Kernel) Sessions(c *Caller, limit int) ([]session.Summary, error) {
	store, err := k.store(c)
	if err != nil {
		return nil, err
	}
	return store.List(c.scope(), limit)
}

// Search returns the newest turns, in any session, that hold every word of a text.
func (k *Kernel) Search(c *Caller, text string, limit int) ([]session.Hit, error) {
	store, err := k.store(c)
	if err != nil {
		return nil, err
	}
	return store.Search(c.scope(), text, limit)
}

// Fork copies the context of the current session to another, which it starts over and uses.
// With at, it copies the context as it stood at that turn. It returns how many turns it copied.
func (k *Kernel) Fork(ctx context.Context, c *Caller, name string, at int) (int, error) {
	source, err := k.FindSession(c, "")
	if err != nil {
		return 0, err
	}
	seen := c.seen(source)
	if at != 0 {
		if at < 0 || at > len(source.Turns) {
			return 0, agent.InvalidArgument.Errorf("session %s has no turn %d; %%session show --all gives the numbers", source.Name, at)
		}
		seen = source.AsOf(at)
	}
	turns := session.Context(seen)
	header := &session.Session{Meta: source.Meta, Base: c.setupOf(source, seen)}
	if c.key(name).Name == source.Name && at == 0 {
		return len(turns), nil
	}
	err = k.updateSession(c, name, func(s *session.Session) error {
		c.replace(ctx, s, header, turns)
		return nil
	})
	if err == nil {
		c.pickSession(ctx, name)
	}
	return len(turns), err
}

// replace gives a session other turns, with the metadata and the base of header.
func (c *Caller) replace(ctx context.Context, s, header *session.Session, turns []*session.Turn) {
	if hidden := c.startOver(s, header.Base); hidden > 0 {
		agent.Emit(ctx, agent.Info(fmt.Sprintf("Session %s had %s, now hidden.", s.Name, Count(hidden, "turn", "turns"))))
	}
	s.Prepend(turns)
	clear(s.Meta)
	maps.Copy(s.Meta, header.Meta)
}

// Undo hides the last turn that the caller sees in the current session, and returns it.
func (k *Kernel) Undo(c *Caller) (last *session.Turn, err error) {
	err = k.updateSession(c, "", func(s *session.Session) error {
		seen := c.seen(s)
		if len(seen) == 0 {
			return agent.SessionError.Errorf("session %s has no turn to undo", s.Name)
		}
		last = seen[len(seen)-1]
		if !c.setupOf(s, seen[:len(seen)-1]).IsChoice() { // the session would lose its model with this turn
			s.Base = c.setupOf(s, seen)
		}
		s.Hide(session.Undone, last)
		return nil
	})
	return last, err
}

// EraseSession destroys a session's turns, from search, replay and the REPL's history too, and the
// session itself unless keep is set. It reports whether there was one. A turn that is running in
// it, in any process, is not stored.
func (k *Kernel) EraseSession(ctx context.Context, c *Caller, name string, keep bool) (bool, error) {
	store, err := k.store(c)
	if err != nil {
		return false, err
	}
	key := c.key(name)
	s, _ := store.Load(key) // one that is damaged can still be erased
	var base *session.Setup
	if keep {
		base = new(c.setupOf(s, c.seen(s)))
		base.System = ""
	}
	found, err := store.Erase(key, base)
	if errors.Is(err, session.ErrStillInLog) {
		err = nil
		agent.Emit(ctx, agent.Notice("Another program is reading the store, so the erased text stays in its log, mofa.db-wal, "+
			"until that program is done and MoFA next uses the store."))
	}
	if err == nil && k.config.Forget != nil && c.Store == "" && c.Scope == (session.Scope{}) {
		err = k.config.Forget(c.Home(), cmp.Or(s, &session.Session{Name: key.Name}))
	}
	return found, err
}

// AddMessage appends a message of any role. One from the user opens a turn.
func (k *Kernel) AddMessage(c *Caller, name, role, content string) error {
	if role == "" || len(content) > MaxPrompt {
		return agent.InvalidArgument.Errorf("a message needs a role, and at most %d MiB of text", MaxPrompt>>20)
	}
	return k.updateSession(c, name, func(s *session.Session) error {
		s.AddMessage(&llm.Message{Role: role, Content: content, Time: time.Now()})
		return nil
	})
}

// History returns the messages of a session without the tool traffic, oldest first.
// A compacted session gives its original turns.
func (k *Kernel) History(c *Caller, name string) ([]*llm.Message, error) {
	s, err := k.LoadSession(c, name)
	return session.Dialogue(originals(c.seen(s))), err
}

func originals(turns []*session.Turn) []*session.Turn {
	return slices.DeleteFunc(turns, func(t *session.Turn) bool { return t.Covers != nil })
}

// SetMeta sets an entry of a session's metadata to a JSON value.
func (k *Kernel) SetMeta(c *Caller, name, key, value string) error {
	var decoded any
	if err := cmp.Or(tool.CheckNesting([]byte(value)), json.Unmarshal([]byte(value), &decoded)); err != nil {
		return agent.InvalidArgument.Errorf(`the value of %s must be JSON, so text goes in quotes: %w`, key, err)
	}
	return k.updateSession(c, name, func(s *session.Session) error {
		s.Meta[key] = agent.Encode(json.RawMessage(value))
		return nil
	})
}
