package kernel

import (
	"errors"
	"slices"

	"mofa/kernel/agent"
)

// maskEvent hides the keys in an event. Tool results are masked where they are made, since they
// also go to the model.
func (k *Kernel) maskEvent(event agent.Event) agent.Event {
	mask := k.secrets.Mask
	switch e := event.(type) {
	case agent.Delta:
		return agent.Delta(mask(string(e)))
	case agent.Remark:
		return agent.Remark(mask(string(e)))
	case agent.Reasoning:
		return agent.Reasoning(mask(string(e)))
	case agent.Info:
		return agent.Info(mask(string(e)))
	case agent.Notice:
		return agent.Notice(mask(string(e)))
	case agent.Document:
		return agent.Document(mask(string(e)))
	case agent.Data:
		return agent.Data(mask(string(e)))
	case agent.Step:
		e.Content = mask(e.Content)
		return e
	case agent.Print:
		e.Text = mask(e.Text)
		return e
	case agent.ToolCall:
		e.Input = []byte(mask(string(e.Input)))
		return e
	case agent.ToolUse:
		e.Input = []byte(mask(string(e.Input)))
		return e
	case agent.Table:
		for _, row := range e.Rows {
			k.maskValue(row)
		}
	case agent.Display:
		k.maskValue(e.Data)
	}
	return event
}

// maskValue hides the keys in a decoded JSON value, in place where it can.
func (k *Kernel) maskValue(value any) any {
	switch v := value.(type) {
	case string:
		return k.secrets.Mask(v)
	case []any:
		for i := range v {
			v[i] = k.maskValue(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = k.maskValue(v[key])
		}
	}
	return value
}

func (k *Kernel) maskError(err error) error {
	if exception, ok := errors.AsType[*agent.Exception](err); ok {
		exception.Value = k.secrets.Mask(exception.Value)
		for i, line := range exception.Traceback {
			exception.Traceback[i] = k.secrets.Mask(line)
		}
	}
	if err == nil || k.secrets.Mask(err.Error()) == err.Error() {
		return err
	}
	return &agent.Error{Kind: agent.KindOf(err), Message: k.secrets.Mask(err.Error()), Cause: err}
}

// maskInput keeps keys from a model and from the store, and reports whether there were any.
func (k *Kernel) maskInput(in agent.Input) (masked agent.Input, found bool) {
	if _, binary := in.Content.(agent.Binary); !binary {
		if text := in.Text(); k.secrets.Mask(text) != text {
			in.Content, found = agent.Text(k.secrets.Mask(text)), true
		}
	}
	in.Attachments = slices.Clone(in.Attachments)
	for i, file := range in.Attachments {
		if !file.IsText() {
			continue
		}
		if text := string(file.Data); k.secrets.Mask(text) != text {
			in.Attachments[i].Data, found = []byte(k.secrets.Mask(text)), true
		}
	}
	return in, found
}
