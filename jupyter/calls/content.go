package calls

import (
	"bytes"
	"encoding/json"
	"time"

	"mofa/kernel/agent"
)

// content is [agent.Content] as it travels. Bytes are in base64.
type content struct {
	Form  string          `json:"form"`
	Value json.RawMessage `json:"value"`
}

func writeContent(c agent.Content) content {
	switch c := c.(type) {
	case nil:
		return content{Form: "empty"}
	case agent.Binary, agent.Failure:
		return content{c.Form(), agent.Encode(c)}
	}
	return content{c.Form(), c.JSON()}
}

func (c content) read() (agent.Content, error) {
	switch c.Form {
	case "", "empty":
		return nil, nil
	case "text":
		return readAs[agent.Text](c)
	case "texts":
		return readAs[agent.Texts](c)
	case "map":
		return readAs[agent.Map](c)
	case "binary":
		return readAs[agent.Binary](c)
	case "error":
		return readAs[agent.Failure](c)
	case "json":
		return agent.JSON(c.Value), nil
	}
	return nil, agent.InvalidArgument.Errorf("%.40q is no form of content", c.Form)
}

func readAs[T agent.Content](c content) (agent.Content, error) {
	var value T
	if err := decode(c.Value, &value); err != nil {
		return nil, agent.InvalidArgument.Errorf("%.60s is not %s content", c.Value, c.Form)
	}
	return value, nil
}

// decode reads JSON, and keeps every digit of its numbers.
func decode(data []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(value)
}

// output is [agent.Output] as it travels.
type output struct {
	content
	Metadata object          `json:"metadata,omitempty"`
	Tools    []agent.ToolUse `json:"tools,omitempty"`
	Steps    []step          `json:"steps,omitempty"`
	Usage    agent.Usage     `json:"usage,omitzero"`
	Duration time.Duration   `json:"duration_ns"`
}

type step struct {
	Type    agent.StepType `json:"step_type"`
	Content string         `json:"content"`
	Number  int            `json:"step_number"`
	Time    int64          `json:"timestamp_ms"`
}

func writeOutput(out agent.Output) output {
	o := output{
		content: writeContent(out.Content), Metadata: out.Metadata, Tools: out.Tools,
		Usage: out.Usage, Duration: out.Duration,
	}
	for _, s := range out.Steps {
		o.Steps = append(o.Steps, step{s.Type, s.Content, s.Number, s.Time.UnixMilli()})
	}
	return o
}

func (o output) read() (out agent.Output, err error) {
	out = agent.Output{Metadata: o.Metadata, Tools: o.Tools, Usage: o.Usage}
	for _, s := range o.Steps {
		at := time.UnixMilli(s.Time)
		out.Steps = append(out.Steps, agent.Step{Type: s.Type, Content: s.Content, Number: s.Number, Time: at})
	}
	out.Content, err = o.content.read()
	return out, err
}
