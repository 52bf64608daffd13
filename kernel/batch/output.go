package batch

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"mofa/internal/files"
	"mofa/kernel/agent"
	"mofa/kernel/table"
	"mofa/kernel/workspace"
)

// mapOutputs are the places to which the rows of a run go.
type mapOutputs struct {
	*mapping
	file       *workspace.Output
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

func (m *mapping) openOutputs(ctx context.Context) (*mapOutputs, error) {
	o := &mapOutputs{mapping: m}
	if m.Out != "" {
		if err := o.openFile(ctx); err != nil {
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
	if m.Into != nil {
		return o, add(&o.variable, "json")
	}
	return o, nil
}

func (o *mapOutputs) openFile(ctx context.Context) error {
	format, err := table.FormatOf(o.Out)
	if err != nil {
		return err
	}
	o.file, err = o.Folder.Create(ctx, workspace.Destination{Path: o.Out, Force: o.Force})
	if err != nil {
		return err
	}
	o.note.job, o.note.rows = o.job(), o.Limit
	// A file that a map did not write has no note, and so no rows to keep.
	_, _ = fmt.Sscanf(o.file.Note, fileNoteFormat, &o.old.job, &o.old.rows, &o.old.answers)
	o.old.rows = min(o.old.rows, o.Rows.Len())
	if o.old.job != o.note.job && o.old.rows > o.Limit && !o.Force {
		problem := fmt.Sprintf("%s has %d rows from another template, schema or model, and --limit would leave %d",
			o.Out, o.old.rows, o.Limit)
		if err := o.Folder.Confirm(ctx, problem); err != nil {
			return err
		}
		o.old = fileNote{}
	}
	o.fileWriter, err = table.NewWriter(o.file, format, o.layout.Columns, o.Rows)
	return err
}

func (o *mapOutputs) write(task Task, result Result, row table.Row) error {
	if result.Error == "" {
		o.note.answers++
	} else {
		o.gaps = true
	}
	if o.fileWriter != nil {
		if err := o.fileWriter.Write(row); err != nil {
			return files.IOError(err)
		}
	}
	for _, writer := range o.others {
		if err := writer.Write(row); err != nil {
			return files.IOError(err)
		}
	}
	if o.Each != nil {
		return o.Each(task, result, row)
	}
	return nil
}

func (o *mapOutputs) commit(ctx context.Context, report *Report) error {
	for _, writer := range append(o.others, o.fileWriter) {
		if writer != nil {
			if err := writer.Close(); err != nil {
				return files.IOError(err)
			}
		}
	}
	switch {
	case o.file == nil:
	case (o.gaps || o.note.rows < o.old.rows) && o.note.answers < o.old.answers && !o.Force:
		const text = "%s was left as it is, since it has %d answers and this run would leave %d; " +
			"--force overwrites it."
		agent.Emit(ctx, agent.Notice(fmt.Sprintf(text,
			o.Out, o.old.answers, o.note.answers)))
	default:
		if err := o.file.Finish(fmt.Sprintf(fileNoteFormat, o.note.job, o.note.rows, o.note.answers)); err != nil {
			return err
		}
		report.Wrote = o.Out
	}
	if o.Into == nil {
		return nil
	}
	return o.Into(ctx, o.variable.Bytes())
}

func (o *mapOutputs) discard() {
	if o.file != nil {
		o.file.Discard()
	}
}
