package kernel

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/table"
)

// mapOutputs are the places to which the rows of a run go.
type mapOutputs struct {
	*mapping
	file       *output
	fileWriter *table.Writer
	// note describes the file, and old the one that it replaces.
	note, old fileNote
	// gaps says that the file has tasks that failed or were not asked.
	gaps     bool
	others   []*table.Writer
	variable bytes.Buffer
}

// fileNote says which job wrote a file, how many rows of the input it covers, and how many answers it holds.
type fileNote struct {
	job           string
	rows, answers int
}

const fileNoteFormat = "map %s %d %d"

func (m *mapping) openOutputs(ctx context.Context, run *batch.Job) (*mapOutputs, error) {
	o := &mapOutputs{mapping: m}
	if m.Out.Path != "" {
		if err := o.openFile(ctx, run); err != nil {
			return o, err
		}
	}
	add := func(w io.Writer, format string) error {
		writer, err := table.NewWriter(w, format, m.layout.Columns, m.Rows)
		o.others = append(o.others, writer)
		return err
	}
	if m.Stream != nil {
		if err := add(m.Stream, m.StreamFormat); err != nil {
			return o, err
		}
	}
	if m.Into != "" {
		return o, add(&o.variable, "json")
	}
	return o, nil
}

func (o *mapOutputs) openFile(ctx context.Context, run *batch.Job) error {
	format, err := table.FormatOf(o.Out.Path)
	if err != nil {
		return err
	}
	if o.file, err = o.kernel.create(ctx, o.caller, o.Out); err != nil {
		return err
	}
	o.note.job, o.note.rows = o.job(), run.Limit
	_, _ = fmt.Sscanf(o.file.note, fileNoteFormat, &o.old.job, &o.old.rows, &o.old.answers) // any other file has no rows to keep
	o.old.rows = min(o.old.rows, o.Rows.Len())
	if o.old.job != o.note.job && o.old.rows > run.Limit && !o.Out.Force {
		problem := fmt.Sprintf("%s has %d rows from another template, schema or model, and --limit would leave %d",
			o.Out.Path, o.old.rows, run.Limit)
		if err := o.caller.confirm(ctx, problem); err != nil {
			return err
		}
		o.old = fileNote{}
	}
	o.fileWriter, err = table.NewWriter(o.file, format, o.layout.Columns, o.Rows)
	return err
}

func (o *mapOutputs) write(task batch.Task, result batch.Result, row table.Row) error {
	if result.Error == "" {
		o.note.answers++
	} else {
		o.gaps = true
	}
	if o.fileWriter != nil {
		if err := o.fileWriter.Write(row); err != nil {
			return ioError(err)
		}
	}
	for _, writer := range o.others {
		if err := writer.Write(row); err != nil {
			return ioError(err)
		}
	}
	if o.Each != nil {
		return o.Each(task, result, row)
	}
	return nil
}

func (o *mapOutputs) commit(ctx context.Context, report *batch.Report) error {
	for _, writer := range append(o.others, o.fileWriter) {
		if writer != nil {
			if err := writer.Close(); err != nil {
				return ioError(err)
			}
		}
	}
	switch {
	case o.file == nil:
	case (o.gaps || o.note.rows < o.old.rows) && o.note.answers < o.old.answers && !o.Out.Force:
		agent.Emit(ctx, agent.Notice(fmt.Sprintf("%s was left as it is, since it has %d answers and this run would leave %d; --force overwrites it.",
			o.Out.Path, o.old.answers, o.note.answers)))
	default:
		if err := o.file.commit(fmt.Sprintf(fileNoteFormat, o.note.job, o.note.rows, o.note.answers)); err != nil {
			return err
		}
		report.Wrote = o.Out.Path
	}
	if o.Into == "" {
		return nil
	}
	return o.kernel.SetVariable(ctx, o.caller, o.Into, o.variable.Bytes())
}

func (o *mapOutputs) discard() {
	if o.file != nil {
		o.file.discard()
	}
}
