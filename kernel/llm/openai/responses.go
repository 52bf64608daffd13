package openai

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"mofa/kernel/llm"
	"mofa/kernel/llm/wire"
)

// Responses is a model behind the Responses API. The provider is asked to store nothing, so each
// request carries the whole history, with the model's reasoning in encrypted form.
type Responses struct{ *wire.Endpoint }

// Complete implements [llm.Model].
func (r Responses) Complete(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	extras := wire.Schema
	if !strings.HasPrefix(r.Model, "gpt-4") { // gpt-4 models do not reason, and reject these fields
		extras |= wire.Summary | wire.Signatures
	}
	return r.Stream(ctx, request, extras, func(x *wire.Attempt) error {
		if err := x.Send(r.URL+"/responses", r.body(x, request)); err != nil {
			return err
		}
		reader := responsesReader{x: x, limit: request.MaxTokens}
		if err := x.Receive(reader.take); err != nil {
			return err
		}
		return reader.end()
	})
}

func (r Responses) body(x *wire.Attempt, request *llm.Request) []byte {
	system, entries := x.History(request, encodeItems)
	head := wire.Head{"model": r.Model, "stream": true, "store": false}
	if system != "" {
		head["instructions"] = system
	}
	if x.Sends(wire.Signatures) {
		head["include"] = []sdk.ResponseInclude{sdk.ResponseIncludeReasoningEncryptedContent}
	}
	if x.Sends(wire.Summary) {
		head["reasoning"] = sdk.ResponseReasoning{Summary: "auto"}
	}
	if x.Sends(wire.Schema) {
		schema, strict := strictSchema(request.Schema)
		format := &sdk.ResponseTextFormat{Type: "json_schema", Name: schemaName, Schema: schema, Strict: strict}
		head["text"] = sdk.ResponseTextConfig{Format: format}
	}
	var tools []sdk.ResponseTool
	for _, t := range request.Tools {
		definition := sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: wire.Parameters(t)}
		function := sdk.NewResponseFunctionTool(definition)
		function.Parameters["strict"] = false // the default would make every argument required
		tools = append(tools, function)
	}
	if tools != nil {
		head["tools"] = tools
	}
	items := make([][]byte, len(entries))
	for i, entry := range entries {
		items[i] = entry.JSON
	}
	return x.Body(head, "input", items)
}

// encodeItems returns a message as input items, with commas between them.
func encodeItems(m *llm.Message) []byte {
	var items []json.RawMessage
	switch {
	case m.Role == llm.ToolResult:
		return wire.Encode(sdk.ResponseFunctionCallOutput{
			Type: "function_call_output", CallID: m.CallID, Output: inputContent(m),
		})
	case m.Opaque != nil && wire.Decode(m.Opaque, &items) == nil && len(items) > 0:
		return bytes.Trim(wire.Encode(items), "[]")
	case m.Content != "" || len(m.Attachments) > 0:
		message := sdk.ResponseInputMessage{Type: "message", Role: m.Role, Content: inputContent(m)}
		items = append(items, wire.Encode(message))
	}
	for _, call := range m.Calls {
		items = append(items, wire.Encode(sdk.ResponseOutputItem{
			Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: call.Arguments,
		}))
	}
	return bytes.Trim(wire.Encode(items), "[]")
}

func inputContent(m *llm.Message) any {
	if len(m.Attachments) == 0 {
		return m.Content
	}
	var parts []any
	if m.Content != "" {
		parts = append(parts, sdk.ResponseInputText{Type: "input_text", Text: m.Content})
	}
	for _, file := range m.Attachments {
		if file.IsImage() {
			parts = append(parts, sdk.ResponseInputImage{
				Type: "input_image", Detail: "auto", ImageURL: wire.DataURL(file),
			})
		} else {
			parts = append(parts, sdk.ResponseInputFile{
				Type: "input_file", Filename: file.Name, FileData: wire.DataURL(file),
			})
		}
	}
	return parts
}
