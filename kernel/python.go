package kernel

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"unicode"

	"mofa/kernel/agent"
	"mofa/kernel/table"
	"mofa/kernel/template"
	"mofa/kernel/tool"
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

// pythonTool lets a model run code among the user's variables.
func (k *Kernel) pythonTool() *tool.Tool {
	return &tool.Tool{
		Name: "python", Source: "built-in", Asks: true,
		Description: "Run Python in the user's session, where their variables are. Returns what it prints and the value of its last line. Plots are shown to the user.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"code":{"type":"string"}},"required":["code"]}`),
		Run: func(ctx context.Context, args json.RawMessage) (tool.Result, error) {
			var call struct{ Code string }
			if err := json.Unmarshal(args, &call); err != nil {
				return tool.Result{}, err
			}
			output := &pythonOutput{show: agent.Listener(ctx)}
			err := k.RunPython(agent.WithListener(ctx, output.add), CallerOf(ctx), call.Code)
			if exception, ok := errors.AsType[*agent.Exception](err); ok && ctx.Err() == nil {
				err = fmt.Errorf("%s%s", output.String(), exception.Error())
			}
			return tool.Result{Text: output.String()}, err
		},
	}
}

// pythonOutput collects text for a model, and lets pictures through to the user.
type pythonOutput struct {
	show func(agent.Event)
	mu   sync.Mutex
	text strings.Builder
}

func (o *pythonOutput) add(event agent.Event) {
	var text string
	switch e := event.(type) {
	case agent.Print:
		text = e.Text
	case agent.Display:
		plain, _ := e.Data["text/plain"].(string)
		if text = plain + "\n"; !e.Result || e.Data["image/png"] != nil {
			e.Result, text = false, plain+" (shown to the user)\n"
			o.show(e)
		}
	case agent.Notice:
		o.show(e)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.text.Len() < 16*tool.MaxOutput { // beyond that it is cut in any case
		o.text.WriteString(text)
	}
}

func (o *pythonOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
