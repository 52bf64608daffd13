package wire

import (
	"encoding/json"
	"slices"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
)

// Head holds the fields of a request's body, except its messages.
type Head map[string]any

// prepared is what the user's settings add to each attempt at a request.
type prepared struct {
	fields  llm.Options
	headers llm.Headers
}

func (e *Endpoint) prepare(request *llm.Request) (p prepared, err error) {
	settings := request.Settings
	if (settings.Options["system"] != nil || settings.Options["instructions"] != nil) && request.SystemPrompt() != "" {
		return p, agent.ConfigError.Errorf("an option would replace the system prompt; give only one of them")
	}
	if p.fields, err = e.Fields(settings); err != nil {
		return p, err
	}
	if path := p.fields.Conflict(settings.Options); path != "" {
		return p, agent.ConfigError.Errorf("the option %s is also set by another setting; give only one of them", path)
	}
	if len(settings.Options) > 0 {
		p.fields = p.fields.Merge(settings.Options)
	}
	if p.headers, err = settings.Headers.Expand(e.Vars); err != nil {
		return p, agent.ConfigError.Errorf("%w", err)
	}
	return p, nil
}

// Body encodes head, overlaid by the user's settings, and adds the messages under name. A "tools" option is
// appended to the agent's tools.
func (x *Attempt) Body(head Head, name string, messages [][]byte) []byte {
	for key, value := range x.fields {
		switch ours := head[key]; {
		case ours == nil:
		case key == "tools":
			value = joinLists(Encode(ours), value)
		default:
			value = llm.Options{key: Encode(ours)}.Merge(llm.Options{key: value})[key]
		}
		head[key] = value
	}
	return Join(Encode(map[string]any(head)), name, messages)
}

// joinLists concatenates two JSON arrays. If second is not an array, it returns second.
func joinLists(first, second []byte) json.RawMessage {
	var a, b []json.RawMessage
	if json.Unmarshal(first, &a) != nil || json.Unmarshal(second, &b) != nil {
		return second
	}
	return Encode(slices.Concat(a, b))
}
