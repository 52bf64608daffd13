package calls

import (
	"cmp"
	"context"
	"encoding/json"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/llm"
	"mofa/kernel/spec"
	"mofa/kernel/table"
)

// mapOptions has this name so that it does not hide the options of llm.Settings.
type mapOptions = batch.Options

type mapArgs struct {
	task
	// Rows is a list, unless File names a table.
	Rows json.RawMessage
	File string
	mapOptions
	// Settings change the agent for this job.
	System *string
	llm.Settings
}

type mapped struct {
	batch.Result
	Index    int       `json:"index"`
	Model    int       `json:"model"`
	Replayed bool      `json:"replayed"`
	Row      table.Row `json:"row"`
}

func mapRows(ctx context.Context, x *call, args mapArgs) (any, error) {
	prompt, job, err := x.mapJob(ctx, args)
	if err != nil {
		return nil, err
	}
	results := []mapped{}
	job.Each = func(task batch.Task, result batch.Result, row table.Row) error {
		if result.Origin == batch.Unasked {
			result.Error = cmp.Or(result.Error, "not asked: the job stopped first")
		}
		results = append(results, mapped{result, task.Index, task.Model, result.Origin == batch.Replayed, row})
		return nil
	}
	report, err := x.Kernel.Map(ctx, x.caller, prompt, job)
	if report == nil {
		return nil, err
	}
	if err == nil && args.MinPass > 0 {
		err = report.Check()
	}
	if err == nil && report.Failed+report.Counts[batch.Replayed]+report.Counts[batch.Kept] > 0 {
		x.notice(report.String())
	}
	return object{
		"results": results, "columns": report.Head.Columns, "inputs": len(job.Rows.Columns()),
		"scores": report.Scores, "summary": report.String(),
	}, err
}

func (x *call) mapJob(ctx context.Context, args mapArgs) (prompt kernel.Prompt, job batch.Job, err error) {
	job.Options = args.mapOptions
	options := args.Read
	if args.File == "" && options.NoHeader {
		return prompt, job, agent.InvalidArgument.Errorf("the rows are no file, so no_header does not apply")
	}
	args.Read = options.Beside(args.File)
	if prompt, err = x.prompt(ctx, args.task); err != nil {
		return prompt, job, err
	}
	if args.System != nil || args.Given() != nil {
		prompt.Edit = func(a *spec.Agent) { a.Overlay(&spec.Agent{System: args.System, Settings: args.Settings}) }
	}
	if args.File != "" {
		job.Rows, err = table.Open(x.caller.Path(args.File), options)
	} else {
		job.Rows, err = table.FromJSON(args.Rows)
	}
	return prompt, job, err
}
