package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/tool"
)

// maxCorrections is how often a model is asked again for a reply that fits its schema.
const maxCorrections = 2

// Shape holds the replies to one prompt to a JSON Schema. A nil Shape accepts any text.
type Shape struct {
	text        json.RawMessage
	schema      *tool.Schema
	corrections int
}

// NewShape returns the shape of a schema, or nil for no schema.
func NewShape(schema json.RawMessage) (*Shape, error) {
	if len(schema) == 0 {
		return nil, nil
	}
	compiled, err := tool.Compile(schema)
	if err != nil {
		return nil, agent.InvalidArgument.Errorf("--schema: %w", err)
	}
	return &Shape{text: schema, schema: compiled}, nil
}

// Instruct adds the schema to a system prompt, since not every provider enforces one.
func (s *Shape) Instruct(system string) string {
	if s == nil {
		return system
	}
	return strings.TrimLeft(system+"\n\n", "\n") + "Give your answer as JSON alone, matching this JSON Schema:\n" + string(s.text)
}

// Read returns the JSON in a reply, which may stand in a code fence, or says what is wrong with it.
func (s *Shape) Read(reply string) (agent.Content, error) {
	if s == nil {
		return agent.Text(reply), nil
	}
	text := strings.TrimSpace(reply)
	if start, end := strings.Index(text, "```"), strings.LastIndex(text, "```"); start < end-2 && !json.Valid([]byte(text)) {
		text = strings.TrimPrefix(strings.TrimLeft(text[start:end], "`"), "json")
	}
	if err := s.schema.Validate([]byte(text)); err != nil {
		return nil, err
	}
	return agent.JSON(agent.Encode(json.RawMessage(text))), nil
}

// Accept returns the content of a reply that fits. For one that does not, it returns the message
// that asks for a better one, and after too many of those an error.
func (s *Shape) Accept(ctx context.Context, reply string) (content agent.Content, correction *Message, err error) {
	content, fault := s.Read(reply)
	if fault == nil {
		return content, nil, nil
	}
	if s.corrections++; s.corrections > maxCorrections {
		return nil, nil, agent.LLMError.Errorf("no reply fitted the schema in %d tries; simplify it or try another model. The last: %w", s.corrections, fault)
	}
	agent.Emit(ctx, agent.Notice(fmt.Sprintf("The reply does not fit the schema (%v). Asking again.", fault)))
	return nil, &Message{Role: User, Content: fmt.Sprintf("That answer does not match the JSON Schema: %v\nGive the corrected JSON alone.", fault)}, nil
}
