package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	"mofa/kernel/agent"
)

// PythonSource is the [tool.Tool.Source] of a user's Python function.
const PythonSource = "python"

// Form is how [Python] writes a value as JSON.
type Form string

// The forms of a value.
const (
	// AsText is for a prompt, where a DataFrame is a string of CSV.
	AsText Form = "text"
	// AsRows is for a map, where a DataFrame is a list of objects.
	AsRows Form = "rows"
	// AsParts only says what the value holds, as {"fields": [names]} or {"items": count}.
	AsParts Form = "parts"
)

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
	// Get returns the variable keys[0], or the part of it that the other keys lead to, or nil if there
	// is no such variable. A value that JSON cannot hold is an error.
	Get(ctx context.Context, keys []string, form Form) (json.RawMessage, error)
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
