package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync/atomic"

	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/llm"
	"mofa/kernel/spec"
	"mofa/kernel/table"
	"mofa/kernel/tool"
)

// Limits and defaults of a map.
const (
	DefaultConcurrency = 8
	MaxConcurrency     = 1000
	MaxRepeat          = 1000
)

// MapJob is a prompt for every row of a table. Its Input gives each row's attachments and schema.
type MapJob struct {
	Prompt
	Rows table.Source
	// Template holds {{column}}. It may be empty for a table with one column.
	Template string
	// Models take the place of the agent's own, and each answers every row.
	Models []string
	// Zero means the default: 8 at a time, all rows, once each, and no cap on tokens.
	Concurrency, Limit, Repeat, Budget int
	// Expect names the column that holds the right answers.
	Expect string

	// Out is the file for the results, and Stream gets them in StreamFormat. Each may be unset.
	Out          Destination
	Stream       io.Writer
	StreamFormat string
	// Each, when set, gets every result in order, with its row of the output.
	Each func(batch.Task, batch.Result, table.Row) error
}

// Map answers every row, and keeps each answer as it arrives, so that no request is paid for twice.
// A row's failure is in the report. The error says why the job did not start, or, beside
// a report, why it stopped early.
func (k *Kernel) Map(ctx context.Context, c *Caller, job MapJob) (*batch.Report, error) {
	if min(job.Concurrency, job.Limit, job.Repeat, job.Budget) < 0 || job.Concurrency > MaxConcurrency || job.Repeat > MaxRepeat {
		return nil, agent.InvalidArgument.Errorf("limit and budget cannot be negative, and concurrency and repeat go from 1 to %d", MaxConcurrency)
	}
	m := &mapping{kernel: k, caller: c, MapJob: job}
	if err := m.plan(ctx); err != nil {
		return nil, err
	}
	run := &batch.Job{
		Rows: job.Rows, Template: m.template, Models: len(m.leads), Repeat: max(1, job.Repeat),
		Concurrency: cmp.Or(job.Concurrency, DefaultConcurrency), Limit: min(cmp.Or(job.Limit, job.Rows.Len()), job.Rows.Len()),
		Kept: m.kept, Ask: m.ask,
	}
	m.limit = run.Limit
	outputs, err := m.openOutputs(ctx, run)
	defer outputs.discard()
	if err != nil {
		return nil, err
	}
	report := batch.NewReport(m.layout, k.masking(c).forUser().Text)
	report.Rows, report.AllRows = run.Limit, job.Rows.Len()
	run.Each = func(task batch.Task, result batch.Result) error {
		row := m.layout.Row(task, result)
		report.Add(task, result, row)
		return outputs.write(task, result, row)
	}
	if job.Budget > 0 {
		ctx = (&llm.Budget{Limit: job.Budget}).Cover(ctx)
	}
	if err := m.begin(); err != nil {
		return nil, err
	}
	m.journal = startJournal(m.recorder)
	whole, err := run.Run(ctx)
	err = cmp.Or(m.journal.close(), err)
	if err == nil {
		err = m.end(report)
	}
	if answered := report.Counts[batch.Unasked] < run.Limit*run.Models*run.Repeat; whole && (err == nil || answered) {
		err = cmp.Or(outputs.commit(context.WithoutCancel(ctx), report), err)
	}
	m.price(report)
	return report, err
}

// mapping is one run of a job.
type mapping struct {
	MapJob
	kernel   *Kernel
	caller   *Caller
	template *batch.Template
	layout   *batch.Layout
	recorder *recorder
	journal  *journal
	limit    int
	// fact names the map's progress in the store, and resumes says that an earlier run left that.
	fact     string
	progress progress
	resumes  bool
	// ranCode says that some row has run a tool or a custom agent.
	ranCode atomic.Bool
	// holdsCode says that the agent is a custom one, or calls one.
	holdsCode bool
	// leads holds the agent for each model, and fingerprints all else that shapes its answers.
	leads        []*lead
	fingerprints []string
}

// plan does all that can fail before a request.
func (m *mapping) plan(ctx context.Context) (err error) {
	k, c := m.kernel, m.caller
	m.template, err = batch.NewTemplate(m.Template, m.Rows, func(path string) (json.RawMessage, error) {
		return k.lookUp(ctx, c, path)
	})
	if err := m.confirmHeader(ctx, err); err != nil {
		return err
	}
	var base *lead
	if base, m.recorder, err = k.prepare(c, m.Prompt); err != nil {
		return err
	}
	m.recorder.reuse = true
	if c.inMemory() && m.Out.Path == "" && !m.recorder.setting.Replays() { // the user wants nothing on disk
		m.recorder.keeper, m.recorder.key, m.recorder.shared = c, c.key(m.Session), false
	}
	if _, err := llm.NewShape(m.Input); err != nil {
		return err
	}
	if err := k.inherit(m.recorder, m.Session, base); err != nil {
		return err
	}
	if len(m.Models) == 0 {
		m.leads = []*lead{base}
	}
	for _, model := range m.Models {
		l, err := k.lead(c, spec.Ref{Runner: base.runner}, func(a *spec.Agent) {
			if m.Edit != nil {
				m.Edit(a)
			}
			a.Model = model
		})
		if err != nil {
			return err
		}
		l.inherited = base.inherited
		m.leads = append(m.leads, l)
	}
	var names []string
	for _, l := range m.leads {
		parts, err := m.describe(l)
		if err != nil {
			return err
		}
		shared := llm.Request{Schema: m.Input.Schema, Messages: llm.NewExchange(m.Input).Messages}
		m.fingerprints = append(m.fingerprints, llm.Hash(append(parts, shared.Hash())...))
		names = append(names, cmp.Or(l.setup.Model, l.runner.Agent().Name()))
	}
	m.layout, err = batch.NewLayout(m.Rows.Columns(), names, m.Repeat, m.Input.Schema, m.Expect)
	return err
}

// ask answers one task, with no history.
func (m *mapping) ask(ctx context.Context, task batch.Task) (batch.Result, error) {
	l, rec := *m.leads[task.Model], m.recorder.inSlot(slotOf(task))
	in := m.Input
	in.Content = agent.Text(task.Prompt)
	if strings.TrimSpace(task.Prompt) == "" {
		return batch.Result{Error: "the prompt is empty"}, nil
	}
	out, err := m.kernel.run(agent.Muted(ctx), &l, rec, in)
	sum := rec.sum()
	result := batch.Result{
		Content: out.Text(), Usage: out.Usage, Paid: sum.paid, Cost: sum.cost, Seconds: (out.Duration + sum.saved).Seconds(),
	}
	switch {
	case sum.asked > 0 || sum.replayed == 0:
	case rec.setting.Replays():
		result.Origin = batch.Replayed
	default:
		result.Origin = batch.Kept
	}
	if finish, early := out.Metadata[llm.FinishKey].(llm.Finish); early && err == nil {
		result.Error = finish.Explain()
		rec.rejectLast()
	}
	switch {
	case err != nil:
		result.Content, result.Error = "", err.Error()
	case out.IsError():
		result.Content, result.Error = "", result.Content
	case in.Schema != nil:
		result.Value = Public(m.kernel, m.caller, json.RawMessage(result.Content))
		result.Content = string(result.Value)
	}
	result = Public(m.kernel, m.caller, result)
	recordings := rec.take()
	if ranCode := len(out.Tools) > 0 || m.holdsCode; ranCode && result.Error == "" && m.fact != "" {
		m.ranCode.Store(true)
		recordings = append(recordings, m.rowRecording(task, result, recordings))
	}
	if !stopsEveryRow(err) {
		err = nil
	}
	return result, cmp.Or(m.journal.add(recordings), err)
}

// stopsEveryRow reports whether the other rows would fail as this one has.
func stopsEveryRow(err error) bool {
	return agent.IsInterrupt(err) || agent.KindOf(err) == agent.ConfigError ||
		errors.Is(err, llm.ErrBudgetSpent) || errors.Is(err, llm.ErrBarred) || errors.Is(err, tool.ErrNobodyToAsk)
}

// price fills in the costs of answers that were recorded with none. Only a comparison and a trial
// on the first rows show them.
func (m *mapping) price(report *batch.Report) {
	if m.Expect == "" && len(m.Models) < 2 && report.Rows == report.AllRows {
		return
	}
	for i, l := range m.leads {
		if score := &report.Scores[i]; score.Cost == nil && l.setup.Model != "" {
			score.Cost = m.kernel.price(llm.Info{Name: l.setup.Model, BaseURL: l.setup.BaseURL}, score.Usage)
		}
	}
}
