package sqlite

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"slices"

	"mofa/kernel/llm"
	"mofa/kernel/run"
	"mofa/kernel/session"
)

// addRuns stores runs after the turns of their session, to whose messages they may refer.
func (s *Store) addRuns(o owner, of *session.Session, runs []*run.Record) error {
	if len(runs) == 0 {
		return nil
	}
	last, err := s.lastRun(o.id)
	for i, record := range runs {
		requests := &requestCoder{turns: of.Turns, began: record.Steps[0].Began}
		record.Number = last + i + 1
		for j := 0; err == nil && j < len(record.Steps); j++ {
			err = s.addStep(o, record.Number, &record.Steps[j], requests)
		}
	}
	return err
}

func (s *Store) lastRun(session int64) (number int, err error) {
	err = s.one(`SELECT coalesce(max(run), 0) FROM steps WHERE session = ?`, []any{session}, &number)
	return number, err
}

func (s *Store) addStep(o owner, number int, step *run.Step, requests *requestCoder) (err error) {
	value := step.Input
	if request, ok := value.(*llm.Request); ok {
		value, err = requests.encode(s, o, request)
		if err != nil {
			return err
		}
	}
	input, err := s.pack(o, value)
	if err != nil {
		return err
	}
	output, err := s.pack(o, step.Output)
	if err != nil {
		return err
	}
	var answered int64
	if !step.Answered.IsZero() {
		answered = step.Answered.UnixNano()
	}
	u, k := step.Usage, step.Key
	return s.exec(`INSERT INTO steps
		VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		o.id, number, step.ID, step.Parent, string(step.Kind), step.Name,
		step.Began.UnixNano(), int64(step.Duration), string(step.Status), step.Error,
		step.Address, step.Replayed, step.IsPaid() && !step.Uncounted,
		u.Prompt, u.Completion, u.Cached, u.CacheWrite, u.Reasoning, step.Cost,
		k.Request, k.Slot, k.Model, k.Address, step.Default, answered, input, output)
}

const stepColumns = `run, number, parent, kind, name, began, duration, status, error, address, replayed, counted,
	prompt, completion, cached, cache_write, reasoning, cost, request, slot, model, base_url, is_default, answered`

// eachStep reads the steps of a session's runs from first to last, with the input and the output
// that two expressions give.
func (s *Store) eachStep(
	session int64, first, last int, values string, take func(number int, step run.Step, input, output []byte) error,
) error {
	query := `SELECT ` + stepColumns + `, ` + values + ` FROM steps
		WHERE session = ? AND run BETWEEN ? AND ? ORDER BY run, number`
	return s.each(query, []any{session, max(1, first), last}, func(rows *sql.Rows) error {
		var step run.Step
		var number int
		var began, answered int64
		var counted bool
		var input, output sql.RawBytes
		u, k := &step.Usage, &step.Key
		err := rows.Scan(&number, &step.ID, &step.Parent, &step.Kind, &step.Name,
			&began, &step.Duration, &step.Status, &step.Error, &step.Address, &step.Replayed, &counted,
			&u.Prompt, &u.Completion, &u.Cached, &u.CacheWrite, &u.Reasoning, &step.Cost,
			&k.Request, &k.Slot, &k.Model, &k.Address, &step.Default, &answered, &input, &output)
		if err != nil {
			return err
		}
		if step.Parent >= step.ID || step.Parent < 1 && step.ID > 1 {
			return errBrokenRow
		}
		step.Began, step.Answered, step.Uncounted = instant(began), instant(answered), step.IsPaid() && !counted
		return take(number, step, input, output)
	})
}

// Run implements [session.RunStore].
func (s *Store) Run(key session.Key, number int) (record *run.Record, err error) {
	err = s.read(func() error {
		current, err := s.load(key)
		if err == nil && current != nil && number == 0 {
			number, err = s.lastRun(current.id)
		}
		if err != nil || current == nil {
			return err
		}
		texts := s.unpacker()
		var requests *requestCoder
		add := func(_ int, step run.Step, input, output []byte) error {
			if record == nil {
				record, requests = &run.Record{Number: number}, &requestCoder{turns: current.Turns, began: step.Began}
			}
			err := texts.fillStep(&step, input, output, requests)
			record.Steps = append(record.Steps, step)
			return err
		}
		return s.eachStep(current.id, number, number, `input, output`, add)
	})
	return record, err
}

func (u unpacker) fillStep(step *run.Step, input, output []byte, requests *requestCoder) (err error) {
	if step.Kind != run.Model {
		var in, out json.RawMessage
		err = cmp.Or(u.unpack(input, &in), u.unpack(output, &out))
		step.Input, step.Output = in, out
		return err
	}
	var request storedRequest
	var reply llm.Reply
	if err := cmp.Or(u.unpack(input, &request), u.unpack(output, &reply)); err != nil {
		return err
	}
	step.Output = reply
	step.Input, err = requests.decode(u, request)
	return err
}

// Runs implements [session.RunStore].
func (s *Store) Runs(key session.Key, limit int) (records []*run.Record, err error) {
	err = s.read(func() error {
		id, err := s.idOf(key)
		if err != nil {
			return err
		}
		last, err := s.lastRun(id)
		if err != nil {
			return err
		}
		texts := s.unpacker()
		const values = `iif(number = 1, input, 'null'), 'null'`
		return s.eachStep(id, last-limit+1, last, values, func(number int, step run.Step, input, _ []byte) error {
			var task json.RawMessage
			err := texts.unpack(input, &task)
			if step.ID == 1 || records == nil {
				step.Input, records = task, append(records, &run.Record{Number: number})
			}
			record := records[len(records)-1]
			record.Steps = append(record.Steps, step)
			return err
		})
	})
	slices.Reverse(records)
	return records, err
}

// LastRunIn implements [session.RunStore].
func (s *Store) LastRunIn(scope session.Scope) (name string, err error) {
	err = s.read(func() error {
		return s.one(`SELECT s.name FROM steps r CROSS JOIN sessions s ON s.id = r.session
			WHERE s.tenant = ? AND s.user = ? AND r.run > 0 ORDER BY r.id DESC LIMIT 1`, scoped(scope), &name)
	})
	return name, err
}
