package calls

import (
	"cmp"
	"context"
	"encoding/json"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/spec"
	"mofa/kernel/table"
)

type mapArgs struct {
	task
	// Rows is a list, unless File names a table.
	Rows                               json.RawMessage
	File, Template, Expect, Out        string
	Models                             []string
	Concurrency, Limit, Repeat, Budget int
	MinPass                            float64 `json:"min_pass"`
	Force                              bool

	// These change the agent for this job.
	System      *string
	Temperature *float64
	MaxTokens   int `json:"max_tokens"`
}

type mapped struct {
	batch.Result
	Index    int       `json:"index"`
	Model    int       `json:"model"`
	Replayed bool      `json:"replayed"`
	Row      table.Row `json:"row"`
}

func mapRows(ctx context.Context, x *call, args mapArgs) (any, error) {
	job, err := x.mapJob(ctx, args)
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
	report, err := x.Kernel.Map(ctx, x.caller, job)
	if report == nil {
		return nil, err
	}
	if err == nil && args.MinPass > 0 {
		err = report.Check(args.MinPass)
	}
	if err == nil && report.Failed+report.Counts[batch.Replayed]+report.Counts[batch.Kept] > 0 {
		x.notice(report.String())
	}
	return object{
		"results": results, "columns": report.Head.Columns, "inputs": len(job.Rows.Columns()),
		"scores": report.Scores, "summary": report.String(),
	}, err
}

func (x *call) mapJob(ctx context.Context, args mapArgs) (job kernel.MapJob, err error) {
	if args.MinPass < 0 || args.MinPass > 1 || args.MinPass > 0 && args.Expect == "" {
		return job, agent.InvalidArgument.Errorf("min_pass is a rate from 0 to 1, and needs expect, the column of the right answers")
	}
	job = kernel.MapJob{
		Template: args.Template, Models: args.Models, Expect: args.Expect, Out: kernel.Destination{Path: args.Out, Force: args.Force},
		Concurrency: args.Concurrency, Limit: args.Limit, Repeat: args.Repeat, Budget: args.Budget,
	}
	options := args.Read
	if args.File == "" && options.NoHeader {
		return job, agent.InvalidArgument.Errorf("the rows are no file, so no_header does not apply")
	}
	args.Read = options.Beside(args.File)
	if job.Prompt, err = x.prompt(ctx, args.task); err != nil {
		return job, err
	}
	if args.System != nil || args.Temperature != nil || args.MaxTokens != 0 {
		job.Edit = func(a *spec.Agent) {
			a.System, a.Temperature = cmp.Or(args.System, a.System), cmp.Or(args.Temperature, a.Temperature)
			a.MaxTokens = cmp.Or(args.MaxTokens, a.MaxTokens)
		}
	}
	if args.File != "" {
		job.Rows, err = table.Open(x.caller.Path(args.File), options)
	} else {
		job.Rows, err = table.FromJSON(args.Rows)
	}
	return job, err
}
