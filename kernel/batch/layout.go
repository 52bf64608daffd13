package batch

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/table"
)

// Layout puts a task and its result in one row: the input's columns, then the model and the repeat
// if there are several, the reply or the schema's fields, pass if there is an expected value, the
// error and the tokens.
type Layout struct {
	Columns []string
	// Models are the names of the job's models.
	Models []string

	inputs     int
	namesModel bool
	repeated   bool
	fields     []string
	// expect is the column of the expected value, or -1. judged is the field that is compared with it, or ""
	// for the whole reply.
	expect int
	judged string
}

// NewLayout returns the layout of a job. schema and expect, which names a column, may be empty.
func NewLayout(
	inputs []string, variants []Variant, repeat int, schema json.RawMessage, expect string,
) (*Layout, error) {
	l := &Layout{
		Columns: slices.Clone(inputs), inputs: len(inputs), repeated: repeat > 1,
		fields: fieldsOf(schema), expect: -1,
	}
	for _, variant := range variants {
		l.Models, l.namesModel = append(l.Models, variant.Name), len(variants) > 1 || variant.FallsBack
	}
	var added []string
	if l.namesModel {
		added = append(added, "model")
	}
	if l.repeated {
		added = append(added, "repeat")
	}
	added = append(added, l.fields...)
	if l.fields == nil {
		added = append(added, "reply")
	}
	if expect != "" {
		if err := l.judgeBy(inputs, expect); err != nil {
			return nil, err
		}
		added = append(added, "pass")
	}
	for _, name := range append(added, "error", "tokens") {
		for slices.ContainsFunc(l.Columns, func(taken string) bool { return strings.EqualFold(taken, name) }) {
			name = "mofa_" + name
		}
		l.Columns = append(l.Columns, name)
	}
	return l, nil
}

func (l *Layout) judgeBy(inputs []string, expect string) (err error) {
	l.expect, err = Column(inputs, expect)
	if err != nil {
		return agent.InvalidArgument.Errorf("--expect: %w", err)
	}
	switch i, unnamed := Column(l.fields, expect); {
	case unnamed == nil:
		l.judged = l.fields[i]
	case len(l.fields) == 1:
		l.judged = l.fields[0]
	case len(l.fields) > 1:
		const text = "--expect %s could mean any of the schema's fields (%s); give the one to check the name %[1]s"
		return agent.InvalidArgument.Errorf(text, expect, strings.Join(l.fields, ", "))
	}
	return nil
}

// fieldsOf returns the properties of an object's schema, in the order in which they are written.
func fieldsOf(schema json.RawMessage) []string {
	var object struct{ Properties json.RawMessage }
	if json.Unmarshal(schema, &object) != nil || len(object.Properties) <= len("{}") {
		return nil
	}
	source, err := table.FromJSON(slices.Concat([]byte("["), object.Properties, []byte("]")))
	if err != nil {
		return nil
	}
	return source.Columns()
}

// Row returns the output row of a task.
func (l *Layout) Row(task Task, result Result) table.Row {
	row := append(make(table.Row, 0, len(l.Columns)), task.Row[:l.inputs]...)
	if l.namesModel {
		row = append(row, agent.Encode(cmp.Or(result.Fallback, l.Models[task.Model])))
	}
	if l.repeated {
		row = append(row, agent.Encode(task.Repeat+1))
	}
	switch {
	case l.fields != nil:
		values := result.fields()
		for _, field := range l.fields {
			row = append(row, orNull(values[field]))
		}
	case result.Value != nil:
		row = append(row, result.Value)
	default:
		row = append(row, textOrNull(result.Content))
	}
	if l.expect >= 0 {
		_, _, passed := l.Judge(task, result)
		row = append(row, agent.Encode(passed))
	}
	return append(row, textOrNull(result.Error), agent.Encode(result.Usage.Total()))
}

// Judge compares a result with its expected value. Letter case, spacing, and quotes, emphasis or a full stop
// around the answer do not count, and numbers are compared as numbers. With no expected value, every result
// that has no error passes.
func (l *Layout) Judge(task Task, result Result) (want, got string, passed bool) {
	if l.expect < 0 {
		return "", result.Content, result.Error == ""
	}
	want, got = table.Text(task.Row[l.expect]), result.Content
	if l.judged != "" {
		got = table.Text(result.fields()[l.judged])
	}
	return want, got, result.Error == "" && normal(want) == normal(got)
}

func normal(answer string) string {
	answer = strings.Join(strings.Fields(strings.ToLower(answer)), " ")
	answer = cmp.Or(strings.TrimRight(strings.TrimLeft(answer, "\"'`*"), "\"'`*."), answer)
	if whole, fraction, found := strings.Cut(answer, "."); found && strings.Trim(fraction, "0123456789") == "" {
		if _, err := strconv.Atoi(cmp.Or(whole, "0")); err == nil {
			return strings.TrimSuffix(cmp.Or(whole, "0")+"."+strings.TrimRight(fraction, "0"), ".")
		}
	}
	return answer
}

func (r Result) fields() (values map[string]json.RawMessage) {
	_ = json.Unmarshal(r.Value, &values) // a failed row has none
	return values
}

func orNull(value json.RawMessage) json.RawMessage {
	if value == nil {
		return json.RawMessage("null")
	}
	return value
}

func textOrNull(text string) json.RawMessage {
	if text == "" {
		return orNull(nil)
	}
	return agent.Encode(text)
}
