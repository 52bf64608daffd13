package kernel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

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
