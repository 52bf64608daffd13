package calls

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// function is a tool that runs in a client.
type function struct {
	Target      int
	Name        string
	Description string
	Schema      json.RawMessage
	Async       bool
}

// queue waits for the one thread that will run the function: that of the blocking call which has
// led here, or the main thread of the kernel's own Python. Other calls run side by side.
func (f function) queue(ctx context.Context, c *client) (leave func(), err error) {
	x := c.origin(ctx)
	switch {
	case x == nil && c.hosted:
		x = c.hello
	case x == nil || x.Relay || f.Async:
		return func() {}, nil
	}
	select {
	case x.thread <- struct{}{}:
		return func() { <-x.thread }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// tool returns the function as a tool. returned, when set, gets each value as it came.
func (f function) tool(c *client, returned *atomic.Pointer[json.RawMessage]) *tool.Tool {
	return &tool.Tool{
		Name: f.Name, Description: f.Description, Schema: f.Schema, Source: kernel.PythonSource,
		Queue: func(ctx context.Context) (func(), error) { return f.queue(ctx, c) },
		Run: func(ctx context.Context, args json.RawMessage) (tool.Result, error) {
			if c.hosted {
				if err := c.Host.Refresh(ctx); err != nil {
					return tool.Result{}, err
				}
			}
			var value json.RawMessage
			if err := c.callBack(ctx, "tool", f.Target, args, &value); err != nil {
				return tool.Result{}, err
			}
			if returned != nil {
				returned.Store(&value)
			}
			text := string(value)
			if value[0] == '"' {
				_ = json.Unmarshal(value, &text) // it has been read as JSON before
			}
			return tool.Result{Text: text}, nil
		},
	}
}

func checkTool(_ context.Context, x *call, f function) (any, error) {
	return nil, f.tool(x.client, nil).Check()
}

func publishTool(_ context.Context, x *call, f function) (any, error) { return nil, x.register(f) }

func (c *client) register(f function) error {
	t := f.tool(c, nil)
	if err := t.Check(); err != nil {
		return err
	}
	c.Kernel.Tools().Add(t)
	return nil
}

// callTool gives a program all of a function's value, where a model gets it cut to size.
func callTool(ctx context.Context, x *call, args struct {
	Tool      function
	Arguments string
}) (any, error) {
	var returned atomic.Pointer[json.RawMessage]
	use, err := x.Kernel.CallTool(ctx, x.caller, args.Tool.tool(x.client, &returned), args.Arguments)
	if err != nil || use.Error != "" {
		return object{"error": kernel.Public(x.Kernel, x.caller, use.Error)}, err
	}
	return object{"output": string(agent.Encode(kernel.Public(x.Kernel, x.caller, *returned.Load())))}, nil
}
