package openai

import (
	"context"
	"encoding/json"

	sdk "github.com/sashabaranov/go-openai"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/llm/wire"
)

// Dialect lists the ways in which a server differs from the usual Chat Completions API.
type Dialect struct {
	// JSONObjectOnly says that the server can be asked for a JSON object, but not for a schema.
	JSONObjectOnly bool
	// SchemaWithTools says that the model can call tools while a schema is enforced. On most servers it
	// cannot, and then makes up the tool's result.
	SchemaWithTools bool
	// NeedsReasoning says that every assistant message needs reasoning_content, even if it is empty.
	NeedsReasoning bool
	// NeedsSignature says that the first call of every assistant message needs a thought signature.
	NeedsSignature bool
	// Truncates says that the server silently drops the oldest messages when they do not fit.
	Truncates bool
}

// Chat is a model behind the Chat Completions API.
type Chat struct {
	*wire.Endpoint
	Dialect Dialect
}

// Complete implements [llm.Model].
func (c Chat) Complete(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	if c.Dialect.Truncates && c.About.Unusable == nil {
		return c.completeWhole(ctx, request)
	}
	return c.complete(ctx, request)
}

func (c Chat) complete(ctx context.Context, request *llm.Request) (llm.Reply, error) {
	return c.Stream(ctx, request, wire.StreamUsage|wire.Schema|wire.Signatures, func(x *wire.Attempt) error {
		if err := x.Send(c.URL+"/chat/completions", c.body(x, c.head(x, request), request)); err != nil {
			return err
		}
		reader := chatReader{x: x}
		if err := x.Receive(reader.take); err != nil {
			return err
		}
		return reader.end()
	})
}

// head returns the fields of a streamed request.
func (c Chat) head(x *wire.Attempt, request *llm.Request) wire.Head {
	head := wire.Head{"stream": true}
	if x.Sends(wire.StreamUsage) {
		head["stream_options"] = sdk.StreamOptions{IncludeUsage: true}
	}
	if !x.Sends(wire.Schema) {
		return head
	}
	if format := c.responseFormat(request); format != nil {
		head["response_format"] = format
	}
	return head
}

// body adds the model, the tools and the messages to a head.
func (c Chat) body(x *wire.Attempt, head wire.Head, request *llm.Request) []byte {
	head["model"] = c.Model
	var tools []sdk.Tool
	for _, t := range request.Tools {
		function := &sdk.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: wire.Parameters(t)}
		tools = append(tools, sdk.Tool{Type: sdk.ToolTypeFunction, Function: function})
	}
	if tools != nil {
		head["tools"] = tools
	}

	system, entries := x.History(request, c.encode)
	messages := make([][]byte, 0, len(entries)+1)
	if system != "" {
		messages = append(messages, c.encode(&llm.Message{Role: llm.System, Content: system}))
	}
	// A tool message cannot hold an image, so images follow the last result, as from the user.
	var images []agent.Attachment
	for i, entry := range entries {
		messages = append(messages, entry.JSON)
		if entry.Role != llm.ToolResult {
			continue
		}
		images = append(images, wire.Files(entry.Message)...)
		if len(images) > 0 && (i+1 == len(entries) || entries[i+1].Role != llm.ToolResult) {
			shown := &llm.Message{Role: llm.User, Content: "The tools returned these images.", Attachments: images}
			messages = append(messages, c.encode(shown))
			images = nil
		}
	}
	return x.Body(head, "messages", messages)
}

func (c Chat) responseFormat(request *llm.Request) *sdk.ChatCompletionResponseFormat {
	switch {
	case !c.Dialect.SchemaWithTools && len(request.Tools) > 0 && !request.Rewords():
		return nil
	case !c.Dialect.JSONObjectOnly:
		schema, strict := strictSchema(request.Schema)
		return &sdk.ChatCompletionResponseFormat{
			Type:       sdk.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &sdk.ChatCompletionResponseFormatJSONSchema{Name: schemaName, Schema: schema, Strict: strict},
		}
	case wire.Tighten(request.Schema).Object:
		return &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONObject}
	}
	return nil
}

// plainMessage is the library's message without its MarshalJSON, which would hide added fields.
type plainMessage sdk.ChatCompletionMessage

type chatMessage struct {
	plainMessage
	// Content is text or parts. It is sent even when empty, as several servers insist.
	Content          any             `json:"content"`
	MultiContent     []struct{}      `json:",omitempty"`
	ToolCalls        []chatCall      `json:"tool_calls,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatCall struct {
	sdk.ToolCall
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

type chatPart struct {
	sdk.ChatMessagePart
	File *chatFile `json:"file,omitempty"`
}

type chatFile struct {
	Name string `json:"filename"`
	Data string `json:"file_data"`
}

// chatOpaque is the data that a Chat Completions server needs sent back with its message.
type chatOpaque struct {
	// Field is the JSON field that held the reasoning. Servers use different names.
	Field string `json:"field,omitempty"`
	// Details are OpenRouter's reasoning_details.
	Details json.RawMessage `json:"details,omitempty"`
	// Extra is Gemini's extra_content, by the position of its call.
	Extra map[int]json.RawMessage `json:"extra,omitempty"`
}

// foreignSignature is Gemini's stand-in for the signature of a call that it did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (c Chat) encode(m *llm.Message) []byte {
	out := chatMessage{plainMessage: plainMessage{Role: m.Role, ToolCallID: m.CallID}, Content: m.Content}
	if m.Role == llm.User && len(m.Attachments) > 0 {
		out.Content = chatParts(m)
	}
	var opaque chatOpaque
	if m.Opaque != nil {
		_ = wire.Decode(m.Opaque, &opaque) // a message is still worth sending without it
	}
	switch {
	case opaque.Details != nil:
		out.ReasoningDetails = opaque.Details
	case opaque.Field == "reasoning":
		out.Reasoning = m.Reasoning
	case opaque.Field == "reasoning_content" || c.Dialect.NeedsReasoning && m.Role == llm.Assistant:
		out.ReasoningContent = &m.Reasoning
	}
	for i, call := range m.Calls {
		function := sdk.FunctionCall{Name: call.Name, Arguments: call.Arguments}
		sent := chatCall{sdk.ToolCall{ID: call.ID, Type: sdk.ToolTypeFunction, Function: function}, opaque.Extra[i]}
		if c.Dialect.NeedsSignature && i == 0 && sent.ExtraContent == nil {
			sent.ExtraContent = json.RawMessage(foreignSignature)
		}
		out.ToolCalls = append(out.ToolCalls, sent)
	}
	return wire.Encode(&out)
}

func chatParts(m *llm.Message) []chatPart {
	var parts []chatPart
	if m.Content != "" {
		text := sdk.ChatMessagePart{Type: sdk.ChatMessagePartTypeText, Text: m.Content}
		parts = append(parts, chatPart{ChatMessagePart: text})
	}
	for _, file := range m.Attachments {
		var part chatPart
		if file.IsImage() {
			part.Type = sdk.ChatMessagePartTypeImageURL
			part.ImageURL = &sdk.ChatMessageImageURL{URL: wire.DataURL(file)}
		} else {
			part.Type, part.File = "file", &chatFile{file.Name, wire.DataURL(file)}
		}
		parts = append(parts, part)
	}
	return parts
}
