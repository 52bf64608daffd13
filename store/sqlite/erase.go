package sqlite

import (
	"mofa/kernel/session"
)

// maxScrubbed is the count of turns up to which erasing also rewrites the search index. A larger
// index drops the erased words, which no search finds, as it merges in the course of use.
const maxScrubbed = 20_000

// Erase implements [session.Store].
func (s *Store) Erase(key session.Key, keep bool) (found bool, err error) {
	err = s.write(func() error {
		id, err := s.idOf(key)
		if found = id != 0; err != nil || !found {
			return err
		}
		delete(s.cache, key)
		last := `DELETE FROM sessions WHERE id = ?`
		if keep {
			last = `UPDATE sessions SET revision = revision + 1, turns = 0, model = '', title = '' WHERE id = ?`
		}
		return s.erase(`SELECT ?`, id, last)
	})
	if err != nil || !found || s.path == "" {
		return found, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return true, s.explain(s.exec(`PRAGMA wal_checkpoint(TRUNCATE)`)) // the log still holds the erased pages
}

// EraseTenant implements [session.Store].
func (s *Store) EraseTenant(tenant string) error {
	return s.write(func() error {
		for key := range s.cache {
			if key.Tenant == tenant {
				delete(s.cache, key)
			}
		}
		return s.erase(`SELECT id FROM sessions WHERE tenant = ?`, tenant,
			`DELETE FROM sessions WHERE tenant = ?`, `DELETE FROM facts WHERE tenant = ?`)
	})
}

// erase deletes the contents of the sessions that a query selects, and then runs more statements.
// The query and the statements each take the one argument.
func (s *Store) erase(sessions string, argument any, more ...string) error {
	statements := append([]string{
		`DELETE FROM search WHERE docid IN (SELECT id FROM turns WHERE session IN (` + sessions + `))`,
		`DELETE FROM turns WHERE session IN (` + sessions + `)`,
		`DELETE FROM recordings WHERE session IN (` + sessions + `)`,
	}, more...)
	for _, statement := range statements {
		if err := s.exec(statement, argument); err != nil {
			return err
		}
	}
	var turns int
	if err := s.one(`SELECT coalesce(max(id), 0) FROM turns`, nil, &turns); err != nil || turns > maxScrubbed || s.path == "" {
		return err
	}

	return s.exec(`INSERT INTO search (search) VALUES ('optimize')`)
}

// idOf returns the id of a session, or 0.
func (s *Store) idOf(key session.Key) (id int64, err error) {
	err = s.one(`SELECT id FROM sessions WHERE tenant = ? AND user = ? AND name = ?`, scoped(key.Scope, key.Name), &id)
	return id, err
}
