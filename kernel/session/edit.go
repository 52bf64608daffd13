package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"mofa/internal/textfmt"
	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/tool"
)

// Open returns a session, which it creates if need be, and marks it as used.
func (m *Manager) Open(name string) (*Session, error) {
	if s, err := m.Load(name); s != nil && !m.Terminal || err != nil {
		return s, err
	}
	err := m.Update(name, func(s *Session) error {
		m.Touch(s)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m.Find(name)
}

// StartOver hides the turns that the user sees, and returns their count. Unless keepModel is set,
// the session goes back to the default model.
func (m *Manager) StartOver(name string, keepModel bool) (hidden int, err error) {
	err = m.Update(name, func(s *Session) error {
		var base Setup
		if keepModel {
			base = m.SetupOf(s, m.Seen(s))
		}
		hidden = m.startOver(s, base)
		return nil
	})
	return hidden, err
}

func (m *Manager) startOver(s *Session, base Setup) (hidden int) {
	m.Touch(s)
	seen := m.Seen(s)
	s.Base = base
	s.Hide(Cleared, seen...)
	return len(seen)
}

// Fork copies the context of the current session to another, which it starts over. With at, it
// copies the context as it stood at that turn. It returns how many turns it copied.
func (m *Manager) Fork(ctx context.Context, name string, at int) (int, error) {
	source, err := m.Find("")
	if err != nil {
		return 0, err
	}
	seen := m.Seen(source)
	if at < 0 || at > len(source.Turns) {
		const text = "session %s has no turn %d; %%session show --all gives the numbers"
		return 0, agent.InvalidArgument.Errorf(text, source.Name, at)
	} else if at != 0 {
		seen = source.AsOf(at)
	}
	turns := Context(seen)
	if m.Key(name).Name == source.Name && at == 0 {
		return len(turns), nil
	}
	header := &Session{Meta: source.Meta, Base: m.SetupOf(source, seen)}
	return len(turns), m.Update(name, func(s *Session) error {
		m.replace(ctx, s, header, turns)
		return nil
	})
}

// replace gives a session other turns, with the metadata and the base of header.
func (m *Manager) replace(ctx context.Context, s, header *Session, turns []*Turn) {
	if hidden := m.startOver(s, header.Base); hidden > 0 {
		note := fmt.Sprintf("Session %s had %s, now hidden.", s.Name, textfmt.Count(hidden, "turn"))
		agent.Emit(ctx, agent.Info(note))
	}
	s.Prepend(turns)
	clear(s.Meta)
	maps.Copy(s.Meta, header.Meta)
}

// Undo hides the last turn that the user sees in the current session, and returns it.
func (m *Manager) Undo() (last *Turn, err error) {
	err = m.Update("", func(s *Session) error {
		seen := m.Seen(s)
		if len(seen) == 0 {
			return agent.SessionError.Errorf("session %s has no turn to undo", s.Name)
		}
		last = seen[len(seen)-1]
		if !m.SetupOf(s, seen[:len(seen)-1]).IsChoice() { // the session would lose its model with this turn
			s.Base = m.SetupOf(s, seen)
		}
		s.Hide(Undone, last)
		return nil
	})
	return last, err
}

// Erase destroys a session's turns and runs, and the session itself unless keep is set. It reports
// whether there was one. A turn that is running in it, in any process, is not stored.
func (m *Manager) Erase(ctx context.Context, name string, keep bool) (bool, error) {
	store, err := m.Store()
	if err != nil {
		return false, err
	}
	key := m.Key(name)
	s, _ := store.Load(key) // one that is damaged can still be erased
	var base *Setup
	if keep {
		base = new(m.SetupOf(s, m.Seen(s)))
		base.System = ""
	}
	found, err := store.Erase(key, base)
	if errors.Is(err, ErrStillInLog) {
		err = nil
		agent.Emit(ctx, agent.Notice("Another program is reading the store, so the erased text stays in its log, "+
			"mofa.db-wal, until that program is done and MoFA next uses the store."))
	}
	if err == nil && m.Forget != nil {
		err = m.Forget(m.Dir, cmp.Or(s, &Session{Name: key.Name}))
	}
	return found, err
}

// AddMessage appends a message of any role. One from the user opens a turn.
func (m *Manager) AddMessage(name, role, content string) error {
	if role == "" || len(content) > llm.MaxPrompt {
		return agent.InvalidArgument.Errorf("a message needs a role, and at most %d MiB of text", llm.MaxPrompt>>20)
	}
	return m.Update(name, func(s *Session) error {
		s.AddMessage(&llm.Message{Role: role, Content: content, Time: time.Now()})
		return nil
	})
}

// Originals returns the turns of a session that the user sees, without summaries. s may be nil.
func (m *Manager) Originals(s *Session) []*Turn {
	return slices.DeleteFunc(m.Seen(s), func(t *Turn) bool { return t.Covers != nil })
}

// SetMeta sets an entry of a session's metadata to a JSON value.
func (m *Manager) SetMeta(name, key, value string) error {
	var decoded any
	if err := cmp.Or(tool.CheckNesting([]byte(value)), json.Unmarshal([]byte(value), &decoded)); err != nil {
		return agent.InvalidArgument.Errorf(`the value of %s must be JSON, so text goes in quotes: %w`, key, err)
	}
	return m.Update(name, func(s *Session) error {
		s.Meta[key] = agent.Encode(json.RawMessage(value))
		return nil
	})
}
