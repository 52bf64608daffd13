package sqlite

import (
	"database/sql"
	"encoding/json"
	"errors"
	"slices"

	"mofa/kernel/agent"
	"mofa/kernel/session"
)

const turnColumns = `t.number, t.place, t.hidden, t.hidden_at, t.notebook, t.cell, t.time, t.details, t.messages`

// scanTurn reads a row of turnColumns, followed by any more.
func scanTurn(rows *sql.Rows, more ...any) (*session.Turn, error) {
	var t session.Turn
	var made int64
	var details, messages sql.RawBytes
	if err := rows.Scan(append([]any{&t.Number, &t.Place, &t.Hidden, &t.HiddenAt, &t.Notebook, &t.Cell, &made, &details, &messages}, more...)...); err != nil {
		return nil, err
	}
	t.Time = instant(made)
	if errors.Join(json.Unmarshal(details, &t.Details), json.Unmarshal(messages, &t.Messages)) != nil || len(t.Messages) == 0 {
		return nil, errBrokenTurn
	}
	return &t, nil
}

func (s *Store) turnsOf(id int64) (turns []*session.Turn, err error) {
	err = s.each(`SELECT `+turnColumns+` FROM turns t WHERE session = ? ORDER BY number`, []any{id}, func(rows *sql.Rows) error {
		t, err := scanTurn(rows)
		if err == nil && t.Number != len(turns)+1 {
			err = errBrokenTurn
		}
		turns = append(turns, t)
		return err
	})
	return turns, err
}

// saveTurns writes the turns that are new, and those that were replaced by a changed copy.
func (s *Store) saveTurns(id int64, before, after []*session.Turn) error {
	for i, t := range after {
		var err error
		switch {
		case i >= len(before):
			err = s.addTurn(id, t)
		case t != before[i]:
			err = s.changeTurn(id, before[i], t)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) addTurn(id int64, t *session.Turn) error {
	row, err := s.insert(`INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		id, t.Number, t.Place, string(t.Hidden), t.HiddenAt, t.Notebook, t.Cell, t.Time.UnixNano(),
		string(agent.Encode(t.Details)), string(agent.Encode(t.Messages)))
	if err != nil {
		return err
	}
	return s.exec(`INSERT INTO search (docid, text) VALUES (?, ?)`, row, searchable(t))
}

func (s *Store) changeTurn(id int64, old, t *session.Turn) error {
	var row int64
	err := s.one(`UPDATE turns SET place = ?, hidden = ?, hidden_at = ? WHERE session = ? AND number = ? RETURNING id`,
		[]any{t.Place, string(t.Hidden), t.HiddenAt, id, t.Number}, &row)
	if err != nil || slices.Equal(old.Messages, t.Messages) {
		return err
	}
	if err := s.exec(`UPDATE turns SET messages = ? WHERE id = ?`, string(agent.Encode(t.Messages)), row); err != nil {
		return err
	}
	return s.exec(`UPDATE search SET text = ? WHERE docid = ?`, searchable(t), row)
}

// NotebooksOf implements [session.Store].
func (s *Store) NotebooksOf(scope session.Scope, cells []string) (notebooks []string, err error) {
	err = s.read(func() error {
		return s.each(`SELECT t.notebook FROM turns t CROSS JOIN sessions s ON s.id = t.session
			WHERE s.tenant = ? AND s.user = ? AND t.cell != '' AND t.cell IN (SELECT value FROM json_each(?))
			GROUP BY t.notebook ORDER BY max(t.id) DESC`,
			scoped(scope, string(agent.Encode(cells))), func(rows *sql.Rows) error {
				notebooks = append(notebooks, "")
				return rows.Scan(&notebooks[len(notebooks)-1])
			})
	})
	return notebooks, err
}
