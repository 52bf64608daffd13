package batch

import (
	"encoding/json"
	"slices"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/table"
	"mofa/kernel/template"
)

// Template makes a prompt of a row.
type Template struct {
	parts     template.Template
	columns   map[string]int
	variables map[string]string
}

// NewTemplate binds each {{name}} of a text to a column, or else to a variable, which is nil if
// there is none. An empty text stands for a table's only column.
func NewTemplate(text string, columns []string, variable func(name string) (json.RawMessage, error)) (*Template, error) {
	t := &Template{parts: template.Parse(text), columns: map[string]int{}, variables: map[string]string{}}
	if strings.TrimSpace(text) == "" && len(columns) == 1 {
		t.parts = template.Template{{Name: columns[0]}}
	}
	for _, part := range t.parts {
		if part.Name == "" {
			continue
		}
		i, unknown := Column(columns, part.Name)
		if unknown == nil {
			t.columns[part.Name] = i
			continue
		}
		switch value, err := variable(part.Name); {
		case err != nil:
			return nil, err
		case value != nil:
			t.variables[part.Name] = table.Text(value)
		case !strings.Contains(part.Name, `"`): // with quotes it is an example of JSON
			return nil, agent.InvalidArgument.Errorf("the template has %s, but %w", part.Text, unknown)
		}
	}
	if len(t.columns) == 0 {
		return nil, agent.InvalidArgument.Errorf("the template names no column, so every row would get the same prompt; write one as {{name}}. The columns are: %s", strings.Join(columns, ", "))
	}
	return t, nil
}

// Fill returns the prompt of a row.
func (t *Template) Fill(row table.Row) string {
	return t.parts.Fill(func(name string) (string, bool) {
		if i, ok := t.columns[name]; ok {
			return table.Text(row[i]), true
		}
		value, ok := t.variables[name]
		return value, ok
	})
}

// Column finds a column by its name, or else by the one name that differs only in letter case.
func Column(columns []string, name string) (int, error) {
	if i := slices.Index(columns, name); i >= 0 {
		return i, nil
	}
	alike := func(column string) bool { return strings.EqualFold(column, name) }
	if i := slices.IndexFunc(columns, alike); i >= 0 && !slices.ContainsFunc(columns[i+1:], alike) {
		return i, nil
	}
	return 0, agent.InvalidArgument.Errorf("there is no column %s; the columns are: %s", name, strings.Join(columns, ", "))
}
