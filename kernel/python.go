package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"unicode"

	"mofa/kernel/agent"
	"mofa/kernel/table"
	"mofa/kernel/template"
)

// PythonSource is the [tool.Tool.Source] of a user's Python function.
const PythonSource = "python"

// Python is a Python namespace. It starts on first use, in the directory and environment of the
// context's [tool.Site], which also says whom input() asks. An ended context interrupts it.
type Python interface {
	// Running reports whether it has started, and so may hold variables.
	Running() bool
	// Run runs a cell and emits its output. An exception is an [*agent.Exception].
	Run(ctx context.Context, code string) error
	// Define runs a cell, registers the functions that it defines as tools of the kernel, and
	// returns their names.
	Define(ctx context.Context, code string) ([]string, error)
	// Adopt registers the function of a name as a tool of the kernel, and reports whether there is one.
	Adopt(ctx context.Context, name string) (bool, error)
	// Get returns a variable as JSON, or nil if there is none. A DataFrame is a list of objects,
	// or with asText a string of CSV, and what JSON cannot hold is its str().
	Get(ctx context.Context, name string, asText bool) (json.RawMessage, error)
	Set(ctx context.Context, name string, value json.RawMessage) error
	// Complete returns what may replace code[start:cursor]. Offsets count bytes.
	Complete(ctx context.Context, code string, cursor int) (matches []string, start int)
	// Inspect returns help on the name at the cursor, or "".
	Inspect(ctx context.Context, code string, cursor int) string
}

// RunningPython returns the caller's Python if it has started, or else nil.
func (k *Kernel) RunningPython(c *Caller) Python {
	if python := cmp.Or(c.Python, k.config.Python); python != nil && python.Running() {
		return python
	}
	return nil
}

// readyPython returns the caller's Python, with the variables that were set before it started.
func (k *Kernel) readyPython(ctx context.Context, c *Caller) (Python, error) {
	if c.Python != nil {
		return c.Python, nil
	}
	if k.config.Python == nil {
		return nil, agent.ConfigError.Errorf("this kernel was made without Python")
	}
	k.mu.Lock()
	waiting := maps.Clone(k.variables)
	k.mu.Unlock()
	for name, value := range waiting {
		if err := k.config.Python.Set(ctx, name, value); err != nil {
			return nil, err
		}
		k.mu.Lock()
		delete(k.variables, name)
		k.mu.Unlock()
	}
	return k.config.Python, nil
}

// RunPython runs a cell of Python.
func (k *Kernel) RunPython(ctx context.Context, c *Caller, code string) error {
	ctx = k.enter(ctx, c)
	python, err := k.readyPython(ctx, c)
	if err != nil {
		return err
	}
	return python.Run(ctx, code)
}

// DefineTools runs a cell of Python, and gives the current agent the functions that it defines.
func (k *Kernel) DefineTools(ctx context.Context, c *Caller, code string) ([]string, error) {
	ctx = k.enter(ctx, c)
	python, err := k.readyPython(ctx, c)
	if err != nil {
		return nil, err
	}
	names, err := python.Define(ctx, code)
	if err != nil {
		return nil, err
	}
	return names, k.give(c, names)
}

// SetVariable sets a variable for {{name}} and for Python. It does not start Python.
func (k *Kernel) SetVariable(ctx context.Context, c *Caller, name string, value json.RawMessage) error {
	if python := k.RunningPython(c); python != nil {
		return python.Set(k.enter(ctx, c), name, value)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.variables[name] = value
	return nil
}

// variable returns a variable as JSON, or nil if there is none. See [Python] for asText.
func (k *Kernel) variable(ctx context.Context, c *Caller, name string, asText bool) (json.RawMessage, error) {
	if name == "" || checkVariableName(name) != nil {
		return nil, nil //nolint:nilerr // What is no name is no variable.
	}
	if python := k.RunningPython(c); python != nil {
		return python.Get(k.enter(ctx, c), name, asText)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.variables[name], nil
}

// Expand fills in each {{name}} that names a variable, once.
func (k *Kernel) Expand(ctx context.Context, c *Caller, text string) (expanded string, err error) {
	expanded = template.Parse(text).Fill(func(name string) (string, bool) {
		var value json.RawMessage
		if err == nil {
			value, err = k.variable(ctx, c, name, true)
		}
		return table.Text(value), value != nil
	})
	return expanded, err
}

func checkVariableName(name string) error {
	for i, c := range name {
		if c != '_' && !unicode.IsLetter(c) && (i == 0 || !unicode.IsDigit(c)) {
			return agent.InvalidArgument.Errorf("%q cannot name a variable: use letters, digits and _", name)
		}
	}
	return nil
}
