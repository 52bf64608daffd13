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
	if !strings.HasPrefix(r.Model, "gpt-4") { // those do not reason, and refuse to be asked about it
		extras |= wire.Summary | wire.Signatures
	}
	return r.Stream(ctx, request, extras, func(x *wire.Exchange) error {
		x.Body = r.body(x, request)
		stream, err := client(r.Endpoint, x).CreateResponseStream(x.Context(), sdk.CreateResponseRequest{})
		if err != nil {
			return err
		}
		defer stream.Close()
		reader := responsesReader{x: x, limit: request.MaxTokens}
		if err := receive(stream, reader.take); err != nil {
			return err
		}
		return reader.end()
	})
}

// plainRequest is the library's request without its MarshalJSON, which would hide added fields.
type plainRequest sdk.CreateResponseRequest

type responsesRequest struct {
	plainRequest
	Input       []struct{} `json:"input,omitempty"` // joined on afterwards
	Temperature *float64   `json:"temperature,omitempty"`
}

func (r Responses) body(x *wire.Exchange, request *llm.Request) []byte {
	system, entries := x.History(request, encodeItems)
	head := responsesRequest{Temperature: request.Temperature, plainRequest: plainRequest{
		Model: r.Model, Instructions: system, MaxOutputTokens: request.MaxTokens, Stream: true, Store: new(false),
	}}
	if x.Sends(wire.Signatures) {
		head.Include = []sdk.ResponseInclude{sdk.ResponseIncludeReasoningEncryptedContent}
	}
	if x.Sends(wire.Summary) {
		head.Reasoning = &sdk.ResponseReasoning{Summary: "auto"}
	}
	if x.Sends(wire.Schema) {
		schema, strict := strictSchema(request.Schema)
		head.Text = &sdk.ResponseTextConfig{Format: &sdk.ResponseTextFormat{Type: "json_schema", Name: schemaName, Schema: schema, Strict: strict}}
	}
	for _, t := range request.Tools {
		function := sdk.NewResponseFunctionTool(sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: wire.Parameters(t)})
		function.Parameters["strict"] = false // the default would make every argument required
		head.Tools = append(head.Tools, function)
	}
	items := make([][]byte, len(entries))
	for i, entry := range entries {
		items[i] = entry.JSON
	}
	return wire.Join(wire.Encode(&head), "input", items)
}

// encodeItems returns a message as input items, with commas between them.
func encodeItems(m *llm.Message) []byte {
	var items []json.RawMessage
	switch {
	case m.Role == llm.ToolResult:
		return wire.Encode(sdk.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.CallID, Output: inputContent(m)})
	case m.Opaque != nil && wire.Decode(m.Opaque, &items) == nil && len(items) > 0:
		return bytes.Trim(wire.Encode(items), "[]")
	case m.Content != "" || len(m.Attachments) > 0:
		items = append(items, wire.Encode(sdk.ResponseInputMessage{Type: "message", Role: m.Role, Content: inputContent(m)}))
	}
	for _, call := range m.Calls {
		items = append(items, wire.Encode(sdk.ResponseOutputItem{Type: "function_call", CallID: call.ID, Name: call.Name, Arguments: call.Arguments}))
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
			parts = append(parts, sdk.ResponseInputImage{Type: "input_image", Detail: "auto", ImageURL: wire.DataURL(file)})
		} else {
			parts = append(parts, sdk.ResponseInputFile{Type: "input_file", Filename: file.Name, FileData: wire.DataURL(file)})
		}
	}
	return parts
}
