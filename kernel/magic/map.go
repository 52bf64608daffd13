package magic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/table"
)

func mapCommand() command {
	flags := slices.Concat([]flag{
		{"out", "", "FILE", "Write the rows to a .csv, .tsv, .json, .jsonl or .xlsx file."},
		{"no-header", "", "", "The first line is a row. The columns are column_1, column_2 and so on."},
		{"concurrency", "", "N", "The most requests at a time. The default is 8, and it backs off under rate limits."},
		{"limit", "", "N", "Ask only for the first rows."},
		{"budget", "", "TOKENS", "Stop once this run has spent this many tokens."},
		{"expect", "", "COLUMN", "Hold each answer to this column, and compare the models."},
		{"repeat", "", "N", "Ask for each row this often."},
		{"min-pass", "", "RATE", "Fail if a model's pass rate is lower, as 0.9 or 90%."},
		forceFlag, jsonFlag,
	}, askFlags())
	return command{"map", "Send a prompt for every row of a table.", []form{
		{doc: "Show how to use it.", run: func(x *call) error { return showHelp(x, "map") }},
		{args: "FILE", body: "a template with {{column}}", flags: flags, subcommand: true, run: runMap,
			doc: "Answer each row of a CSV, TSV, JSON, JSONL or .xlsx file, or of a variable. " +
				"Running it again asks only for the rows that are left. --model may be repeated."},
	}}
}

func runMap(x *call) error {
	minPass, err := parseRate(x.text("min-pass"))
	if err != nil {
		return err
	}
	if x.has("min-pass") && !x.has("expect") {
		return agent.InvalidArgument.Errorf("--min-pass needs --expect COLUMN, the column of the right answers")
	}
	if len(x.values["prompt"]) > 1 {
		return agent.InvalidArgument.Errorf("map takes one --prompt; to compare prompts, run it once for each")
	}
	format, _ := table.FormatOf(x.arg(0)) // a variable has none
	if x.has("encoding") && (format == "" || format == "xlsx") && !x.attaches() && x.piped == "" {
		return agent.InvalidArgument.Errorf("--encoding is for files of text, and %s is none", x.arg(0))
	}
	job, err := mapJob(x)
	if err != nil {
		return err
	}
	compares := job.Expect != "" || len(job.Models) > 1
	if x.commandLine && job.Out.Path == "" && !compares {
		job.Stream, job.StreamFormat = printer{x}, streamFormat(x, format)
	}
	report, err := x.k.Map(x.ctx, x.c, job)
	if report == nil {
		return err
	}
	if ran := report.Tasks() > report.Counts[batch.Unasked]; ran || err == nil {
		showReport(x, report, compares)
	}
	return cmp.Or(err, report.Check(minPass))
}

// streamFormat returns the format for standard output: that of the input, if it is text.
func streamFormat(x *call, input string) string {
	switch {
	case x.has("json"):
		return "json"
	case input == "xlsx":
		return "csv"
	}
	return input
}

func mapJob(x *call) (job kernel.MapJob, err error) {
	job = kernel.MapJob{
		Template: cmp.Or(x.text("prompt"), strings.TrimRight(x.body+x.piped, "\r\n")), Models: x.list("model"), Expect: x.text("expect"), Out: x.destination(x.text("out")),
		Concurrency: x.number("concurrency", 0), Limit: x.number("limit", 0), Repeat: x.number("repeat", 0), Budget: x.number("budget", 0),
	}
	delete(x.values, "model") // the job has them all
	if job.Prompt, err = x.prompt(x.readOptions().Beside(x.arg(0))); err != nil {
		return job, err
	}
	job.Rows, err = x.k.Table(x.ctx, x.c, x.arg(0), x.readOptions())
	return job, err
}

func parseRate(text string) (float64, error) {
	number, percent := strings.CutSuffix(cmp.Or(text, "0"), "%")
	rate, err := strconv.ParseFloat(number, 64)
	if percent || rate > 1 {
		rate /= 100
	}
	if err != nil || !(rate >= 0 && rate <= 1) {
		return 0, agent.InvalidArgument.Errorf("--min-pass takes a rate such as 0.9 or 90%%, not %q", text)
	}
	return rate, nil
}

func showReport(x *call, report *batch.Report, compares bool) {
	// Without an expected value, the answers themselves are what there is to compare.
	if !x.commandLine && !x.has("expect") && (!compares || !x.has("json")) {
		_ = x.show(report.Head) // showing cannot fail
		if shown := len(report.Head.Rows); shown < report.Tasks() {
			x.infof("These are the first %d rows; --out and --into take them all.", shown)
		}
	}
	switch {
	case compares && x.has("json"):
		x.emit(agent.Data(agent.Encode(report.Scores)))
	case compares:
		scores, chart := report.Comparison()
		x.emit(scores)
		if len(report.Scores) > 1 {
			x.emit(chart)
		}
		if failures := report.Tasks() - report.Counts[batch.Unasked] - report.Passed(); failures > 0 {
			x.infof("%s", firstOf(len(report.Failures.Rows), failures, "that did not pass"))
			x.emit(report.Failures)
		}
	}
	x.infof("%s", report)
}

func firstOf(shown, all int, what string) string {
	if shown < all {
		return fmt.Sprintf("The first %d of the %d answers %s:", shown, all, what)
	}
	return "The answers " + what + ":"
}

// printer writes to standard output.
type printer struct{ x *call }

func (p printer) Write(text []byte) (int, error) {
	p.x.emit(agent.Print{Stream: "stdout", Text: string(text)})
	return len(text), nil
}
