package sqlite

import (
	"database/sql"

	"mofa/kernel/session"
)

func (s *Store) record(o owner, recordings []session.Recording) error {
	for _, r := range recordings {
		reply, err := s.pack(o, r.Answer)
		if err != nil {
			return err
		}
		err = s.exec(`INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			o.id, r.Request, r.Slot, r.Model, r.BaseURL, r.Default, r.Replayed, r.Time.UnixNano(),
			r.Paid.Prompt, r.Paid.Completion, r.Paid.Cached, r.Paid.CacheWrite, r.Paid.Reasoning, r.Cost, reply, r.Failed)
		if err != nil {
			return err
		}
	}
	return nil
}

const recordingColumns = `r.request, r.slot, r.model, r.base_url, r.is_default, r.time, r.reply, s.name`

func (s *Store) recordings(query string, args []any) (found []session.Recording, err error) {
	err = s.read(func() error {
		texts := s.unpacker()
		return s.each(query, args, func(rows *sql.Rows) error {
			var r session.Recording
			var made int64
			var reply sql.RawBytes
			err := rows.Scan(&r.Request, &r.Slot, &r.Model, &r.BaseURL, &r.Default, &made, &reply, &r.Session)
			if err == nil {
				err = texts.unpack(reply, &r.Answer)
			}
			r.Time = instant(made)
			found = append(found, r)
			return err
		})
	})
	return found, err
}

// Recorded implements [session.Store].
func (s *Store) Recorded(scope session.Scope, match session.Match) (*session.Recording, error) {
	slot := `r.slot = ?`
	if match.Slot == session.AnySlot {
		slot = `r.slot > ?`
	}
	found, err := s.recordings(`SELECT `+recordingColumns+` FROM recordings r CROSS JOIN sessions s ON s.id = r.session
		WHERE s.tenant = ? AND s.user = ? AND r.request = ? AND r.model = ? AND r.base_url = ? AND `+slot+` ORDER BY r.id DESC LIMIT 1`,
		scoped(scope, match.Request, match.Model, match.BaseURL, match.Slot))
	if len(found) == 0 || err != nil {
		return nil, err
	}
	return &found[0], nil
}

// Recordings implements [session.Store].
func (s *Store) Recordings(key session.Key) ([]session.Recording, error) {
	return s.recordings(`SELECT `+recordingColumns+` FROM sessions s CROSS JOIN recordings r ON s.id = r.session
		WHERE s.tenant = ? AND s.user = ? AND s.name = ? ORDER BY r.id`, scoped(key.Scope, key.Name))
}

// Usage implements [session.Store].
func (s *Store) Usage(key session.Key) (spending []session.Spending, err error) {
	named := `s.name = ?`
	if key.Name == "" {
		named = `s.name > ?`
	}
	err = s.read(func() error {
		return s.each(`SELECT s.name, r.model, r.base_url, count(*), sum(failed),
			sum(prompt), sum(completion), sum(cached), sum(cache_write), sum(reasoning),
			sum(coalesce(cost, iif(failed AND prompt + completion = 0, 0.0, NULL)))
			FROM sessions s CROSS JOIN recordings r ON s.id = r.session
			WHERE s.tenant = ? AND s.user = ? AND `+named+` AND r.model != '' AND NOT r.replayed
			GROUP BY s.id, r.model, r.base_url, r.cost IS NULL, r.failed AND prompt + completion = 0
			ORDER BY s.updated DESC, r.model`,
			scoped(key.Scope, key.Name), func(rows *sql.Rows) error {
				var row session.Spending
				u := &row.Usage
				err := rows.Scan(&row.Session, &row.Model.Name, &row.Model.BaseURL, &row.Requests, &row.Failed,
					&u.Prompt, &u.Completion, &u.Cached, &u.CacheWrite, &u.Reasoning, &row.Cost)
				spending = append(spending, row)
				return err
			})
	})
	return spending, err
}
