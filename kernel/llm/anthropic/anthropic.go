// Package anthropic speaks Anthropic's Messages API, with prompt caching.
package anthropic

import (
	"context"
	"encoding/json"

	"mofa/kernel/llm"
	"mofa/kernel/llm/wire"
)

const (
	// Version is the API version that this package speaks, for the anthropic-version header.
	// Later ones have no temperature.
	Version = "2023-06-01"
	// defaultMaxTokens is accepted by every Claude model since version 4. The API requires a limit.
	defaultMaxTokens = 32000
)

// Messages is a model behind the Messages API.
type Messages struct{ *wire.Endpoint }

// Complete implements [llm.Model].
func (m Messages) Complete(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	return m.Stream(ctx, request, wire.Caching|wire.Schema|wire.Signatures, func(x *wire.Attempt) error {
		if err := x.Send(m.URL+"/messages", m.body(x, request)); err != nil {
			return err
		}
		return (&reader{x: x}).read()
	})
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type message struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

// block is a content block of any type.
type block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Source       *source         `json:"source,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`

	Thinking  *string `json:"thinking,omitempty"` // must be sent back even when it is empty
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string `json:"tool_use_id,omitempty"`
	Content   any    `json:"content,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`
}

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

func (m Messages) body(x *wire.Attempt, request *llm.Request) []byte {
	head := wire.Head{"model": m.Model, "max_tokens": defaultMaxTokens, "stream": true}
	var caching json.RawMessage
	if x.Sends(wire.Caching) {
		caching = json.RawMessage(`{"type":"ephemeral"}`)
		head["cache_control"] = caching
	}
	system, entries := x.History(request, encode)
	if system != "" {
		// A separate cache breakpoint lets different conversations share the tools and the system prompt.
		head["system"] = []block{{Type: "text", Text: system, CacheControl: caching}}
	}
	var tools []function
	for _, t := range request.Tools {
		tools = append(tools, function{t.Name, t.Description, wire.Parameters(t)})
	}
	if tools != nil {
		head["tools"] = tools
	}
	if x.Sends(wire.Schema) {
		strict := wire.Tighten(request.Schema, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
			"multipleOf", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems")
		if strict.Possible {
			format := map[string]any{"type": "json_schema", "schema": strict.Schema}
			head["output_config"] = map[string]any{"format": format}
		}
	}

	messages := make([][]byte, 0, len(entries))
	var results [][]byte
	for i, entry := range entries {
		if entry.Role != llm.ToolResult {
			messages = append(messages, entry.JSON)
			continue
		}
		results = append(results, entry.JSON)
		if i+1 == len(entries) || entries[i+1].Role != llm.ToolResult {
			messages = append(messages, wire.Join([]byte(`{"role":"user"}`), "content", results))
			results = results[:0]
		}
	}
	return x.Body(head, "messages", messages)
}

// encode returns a message as JSON. For a tool result it returns only the block, since results share a message.
func encode(m *llm.Message) []byte {
	var signed []block
	if m.Opaque != nil && wire.Decode(m.Opaque, &signed) == nil && len(signed) > 0 {
		return wire.Encode(&message{m.Role, m.Opaque})
	}
	var blocks []block
	for _, file := range m.Attachments {
		kind := "document"
		if file.IsImage() {
			kind = "image"
		}
		blocks = append(blocks, block{Type: kind, Source: &source{"base64", file.MediaType, file.Data}})
	}
	if m.Content != "" {
		blocks = append(blocks, block{Type: "text", Text: m.Content})
	}
	for _, call := range m.Calls {
		input := json.RawMessage(call.Arguments)
		blocks = append(blocks, block{Type: "tool_use", ID: call.ID, Name: call.Name, Input: input})
	}
	if m.Role == llm.ToolResult {
		return wire.Encode(&block{Type: "tool_result", ToolUseID: m.CallID, Content: blocks, IsError: m.Failed})
	}
	return wire.Encode(&message{m.Role, blocks})
}
