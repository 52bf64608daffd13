package kernel

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/llm"
	"mofa/kernel/replay"
	"mofa/kernel/session"
	"mofa/kernel/spec"
	"mofa/kernel/table"
)

// Any map reuses the model's answers to identical requests. What a tool or a custom agent did is
// reused only to resume an unfinished map, since it may differ in another place or at another time.

// progress is what the store knows of an unfinished map.
type progress struct {
	// Began identifies the map's first run. With Fresh, no older answer counts.
	Began time.Time `json:"began"`
	Fresh bool      `json:"fresh,omitempty"`
	// AllAsked says that only failed rows are left.
	AllAsked bool `json:"all_asked,omitempty"`
}

// keptRow is a finished row of an unfinished map.
type keptRow struct {
	batch.Result
	// Requests are those that made the result, for a recording file that is named later.
	Requests []session.Match `json:"requests"`
}

func slotOf(task batch.Task) int { return task.Twin*MaxRepeat + task.Repeat }

// job identifies what the map asks, whatever the rows.
func (m *mapping) job() string {
	blank := m.template.Fill(make(table.Row, len(m.Rows.Columns())))
	return llm.Hash(append([]string{blank, m.Template, fmt.Sprint(max(1, m.Repeat))}, m.fingerprints...)...)
}

// begin takes up the unfinished map of this job, folder and session, or else starts one.
func (m *mapping) begin() error {
	if m.recorder.setting.Mode == replay.Only {
		return nil
	}
	c := m.caller
	m.fact = "map:" + llm.Hash(m.job(), fmt.Sprint(m.limit), c.Dir, c.Store, c.place(m.Session))
	store, err := m.recorder.store()
	if err != nil {
		return err
	}
	stored, err := store.Fact(m.recorder.key.Scope, m.fact)
	if err != nil {
		return err
	}
	var earlier progress
	m.resumes = json.Unmarshal([]byte(stored), &earlier) == nil && (!m.Fresh || earlier.Fresh && !earlier.AllAsked)
	m.progress = progress{Began: time.Now(), Fresh: m.Fresh}
	if m.resumes {
		m.progress = earlier
	}
	if m.Fresh {
		m.recorder.since = m.progress.Began
	}
	return store.SetFact(m.recorder.key.Scope, m.fact, string(agent.Encode(m.progress)))
}

// end notes how far a run that was not stopped has got. The map stays unfinished for as long as
// asking again helps its failed rows, so one hopeless row does not keep the others from running again.
func (m *mapping) end(report *batch.Report) error {
	if m.fact == "" || report.Counts[batch.Unasked] > 0 {
		return nil
	}
	stored := ""
	if helped := report.Counts[batch.Asked] > report.Failed; report.Failed > 0 && (helped || !m.progress.AllAsked) {
		m.progress.AllAsked = true
		stored = string(agent.Encode(m.progress))
	}
	report.RerunsTools = stored == "" && m.ranCode.Load()
	store, err := m.recorder.store()
	if err != nil {
		return err
	}
	return store.SetFact(m.recorder.key.Scope, m.fact, stored)
}

func (m *mapping) matchOf(task batch.Task) session.Match {
	run := fmt.Sprint(m.fact, m.progress.Began.UnixNano(), task.Model)
	return session.Match{Request: llm.Hash(run, task.Prompt), Slot: slotOf(task)}
}

func (m *mapping) rowRecording(task batch.Task, result batch.Result, requests []session.Recording) session.Recording {
	row := keptRow{Result: result}
	for _, request := range requests {
		row.Requests = append(row.Requests, request.Match)
	}
	return session.Recording{Match: m.matchOf(task), Answer: agent.Encode(row), Time: time.Now()}
}

// kept returns the result that the unfinished map has for a task, or nil.
func (m *mapping) kept(task batch.Task) (*batch.Result, error) {
	if !m.resumes {
		return nil, nil
	}
	store, err := m.recorder.store()
	if err != nil {
		return nil, err
	}
	scope := m.recorder.key.Scope
	found, err := store.Recorded(scope, m.matchOf(task))
	var row keptRow
	if found == nil || err != nil || json.Unmarshal(found.Answer, &row) != nil {
		return nil, err
	}
	row.Origin = batch.Kept
	m.ranCode.Store(true)
	var requests []session.Recording
	for _, match := range row.Requests {
		request, err := store.Recorded(scope, match)
		if err != nil {
			return nil, err
		}
		if request != nil {
			request.Replayed = true
			requests = append(requests, *request)
		}
	}
	return &row.Result, m.journal.add(requests)
}

// describe returns all that shapes the answers of an agent, and of those that it calls.
func (m *mapping) describe(l *lead) ([]string, error) {
	k, c, d := m.kernel, m.caller, l.definition
	if d == nil { // its code cannot be seen, so its results last only as long as it does
		m.holdsCode = true
		return []string{c.id, fmt.Sprint(l.runner.Serial())}, nil
	}
	tools, err := k.toolsOf(c, d)
	if err != nil {
		return nil, err
	}
	request := llm.Request{System: l.system(), Tools: tools, Temperature: d.Temperature, MaxTokens: d.MaxTokens}
	parts := []string{d.Kind(), request.Hash(), fmt.Sprint(d.Tags)}
	if !d.IsTeam() {
		k.open(c, l)
		parts = append(parts, l.setup.Model, l.setup.BaseURL)
	}
	inner := slices.Concat(d.Members, d.Helpers)
	for _, name := range d.Tools {
		if k.tools.Get(name) == nil && k.agents.Get(name) != nil {
			inner = append(inner, spec.Ref{Name: name})
		}
	}
	for _, ref := range inner {
		member, err := k.lead(c, ref, nil)
		if err != nil {
			return nil, err
		}
		member.inherited = m.recorder.inherited
		more, err := m.describe(member)
		if err != nil {
			return nil, err
		}
		parts = append(parts, member.runner.Agent().Name(), llm.Hash(more...))
	}
	return parts, nil
}
