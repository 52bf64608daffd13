package batch

import (
	"fmt"
	"math"

	"mofa/internal/textfmt"
	"mofa/kernel/agent"
	"mofa/kernel/run"
	"mofa/kernel/session"
	"mofa/kernel/table"
)

// shownRows is how many results, and how many failures, a report holds for display.
const shownRows = 20

// Report sums up a job as its results come in.
type Report struct {
	layout     *Layout
	firstError string
	minPass    float64
	fallbacks  int
	// mask is applied to a text before it is shortened, which could cut a secret in two.
	mask func(string) string
	// Counts gives the number of tasks by the origin of their result. Failed counts those that were
	// asked and have an error.
	Counts map[Origin]int
	Failed int
	// Spent is what this run has paid for.
	Spent  agent.Usage
	Scores []Score
	// RerunsTools says that the job has run tools and is over, so another run calls them again.
	RerunsTools bool
	// Wrote names the file that the rows were written to, if any.
	Wrote string
	// Rows is how many rows the job took, of the table's AllRows.
	Rows, AllRows int
	// Head holds the first rows of the output, and Failures the first tasks that did not pass.
	Head, Failures agent.Table
}

// Score is how one model did.
type Score struct {
	Model  string      `json:"model"`
	Tasks  int         `json:"answers"`
	Passed int         `json:"passed"`
	Usage  agent.Usage `json:"usage"`
	// Cost is in US dollars, and nil if it is unknown.
	Cost *float64 `json:"cost"`
	// Seconds is the sum of the answers' latencies.
	Seconds float64 `json:"seconds"`
}

// PassRate is the share of the tasks that passed, from 0 to 1.
func (s Score) PassRate() float64 { return float64(s.Passed) / float64(max(1, s.Tasks)) }

// NewReport returns an empty report.
func NewReport(layout *Layout, mask func(string) string) *Report {
	head := agent.Table{Columns: layout.Columns, Empty: "The table has no rows."}
	r := &Report{layout: layout, mask: mask, Counts: map[Origin]int{}, Head: head}
	r.Failures.Columns = []string{"row", "model", "prompt", "expected", "got"}
	for _, model := range layout.Models {
		r.Scores = append(r.Scores, Score{Model: model, Cost: new(0.0)})
	}
	return r
}

// Add counts a result, of which row is the output row.
func (r *Report) Add(task Task, result Result, row table.Row) {
	r.Counts[result.Origin]++
	if len(r.Head.Rows) < shownRows {
		cells := make([]any, len(row))
		for i, cell := range row {
			cells[i] = session.Excerpt(r.mask(table.Text(cell)), 200)
		}
		r.Head.Rows = append(r.Head.Rows, cells)
	}
	if result.Origin == Unasked {
		return
	}
	r.Spent.Add(result.Paid)
	if result.Fallback != "" {
		r.fallbacks++
	}
	score := &r.Scores[task.Model]
	score.Tasks++
	score.Usage.Add(result.Usage)
	score.Seconds += result.Seconds
	want, got, passed := r.layout.Judge(task, result)
	if result.Error != "" {
		r.Failed++
		if r.Failed == 1 {
			r.firstError = fmt.Sprintf("row %d: %s", task.Index+1, result.Error)
		}
		got = "error: " + result.Error
	} else {
		score.Cost = run.SumCosts(score.Cost, result.Cost)
	}
	if passed {
		score.Passed++
	} else if len(r.Failures.Rows) < shownRows {
		r.Failures.Rows = append(r.Failures.Rows, []any{
			task.Index + 1, score.Model, session.Excerpt(r.mask(task.Prompt), 80), want, session.Excerpt(got, 200),
		})
	}
}

// Tasks counts all tasks, whatever came of them.
func (r *Report) Tasks() (n int) {
	for _, count := range r.Counts {
		n += count
	}
	return n
}

// Passed counts the tasks that passed.
func (r *Report) Passed() (n int) {
	for _, score := range r.Scores {
		n += score.Passed
	}
	return n
}

// String sums the run up in a sentence or two.
func (r *Report) String() string {
	text := fmt.Sprintf("%d of %d answered", r.Tasks()-r.Counts[Unasked]-r.Failed, r.Tasks())
	for _, part := range []struct {
		count int
		what  string
	}{
		{r.Counts[Kept], "kept from an earlier run (--fresh asks anew)"}, {r.Counts[Replayed], "replayed"},
		{r.fallbacks, "by a fallback model"}, {r.Failed, "failed"}, {r.Counts[Unasked], "not asked yet"},
	} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.what)
		}
	}
	text += fmt.Sprintf("; %d tokens spent.", r.Spent.Total())
	if r.Wrote != "" {
		text += " Wrote " + r.Wrote + "."
	}
	return text + r.forecast()
}

// forecast estimates the whole table from a trial on its first rows.
func (r *Report) forecast() string {
	tokens, cost := 0, new(0.0)
	for _, score := range r.Scores {
		tokens, cost = tokens+score.Usage.Total(), run.SumCosts(cost, score.Cost)
	}
	if r.Rows >= r.AllRows || tokens == 0 || r.Failed+r.Counts[Unasked]+r.Counts[Replayed] > 0 {
		return ""
	}
	scale := float64(r.AllRows) / float64(r.Rows)
	text := fmt.Sprintf(" At this rate, all %d rows take %.0f tokens", r.AllRows, float64(tokens)*scale)
	if cost != nil && *cost > 0 {
		text += " and " + textfmt.Dollars(new(*cost*scale))
	}
	return text + "."
}

// Check returns an error if a row has failed, or if a model's pass rate is below the job's MinPass.
func (r *Report) Check() error {
	if r.Failed > 0 {
		again := "running it again asks only for those"
		if r.RerunsTools {
			again += ", but runs the tools of every row"
		}
		const text = "%d of %d failed; %s. The first was %s"
		return agent.RuntimeError.Errorf(text, r.Failed, r.Tasks(), again, r.firstError)
	}
	for _, score := range r.Scores {
		if score.PassRate() < r.minPass-1e-9 {
			const text = "%s passed %s, and --min-pass is %s"
			return agent.RuntimeError.Errorf(text, score.Model, Percent(score.PassRate()), Percent(r.minPass))
		}
	}
	return nil
}

// Comparison returns the scores as a table and as a chart.
func (r *Report) Comparison() (agent.Table, agent.Chart) {
	scores := agent.Table{Columns: []string{"model", "passed", "pass rate", "tokens", "cost", "mean latency"}}
	chart := agent.Chart{Series: []agent.Series{
		{Name: "pass rate", Full: 1}, {Name: "tokens"}, {Name: "cost"}, {Name: "mean latency"},
	}}
	for _, s := range r.Scores {
		latency, cost := s.Seconds/float64(max(1, s.Tasks)), 0.0
		if s.Cost != nil {
			cost = *s.Cost
		}
		values := []float64{s.PassRate(), float64(s.Usage.Total()), cost, latency}
		texts := []string{
			Percent(s.PassRate()), fmt.Sprint(s.Usage.Total()), textfmt.Dollars(s.Cost),
			fmt.Sprintf("%.0f ms", latency*1000),
		}
		scores.Rows = append(scores.Rows, []any{
			s.Model, fmt.Sprintf("%d of %d", s.Passed, s.Tasks), texts[0], s.Usage.Total(), texts[2], texts[3],
		})
		chart.Labels = append(chart.Labels, s.Model)
		for i := range chart.Series {
			series := &chart.Series[i]
			series.Values, series.Texts = append(series.Values, values[i]), append(series.Texts, texts[i])
		}
	}
	return scores, chart
}

// Percent formats a fraction as a percentage. It rounds down, so that 100% means all.
func Percent(share float64) string { return fmt.Sprintf("%g%%", math.Floor(share*1000+1e-9)/10) }
