package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/llm/wire"
)

type chatChunk struct {
	sdk.ChatCompletionStreamResponse
	Created json.RawMessage `json:"created"` // may have a fraction
	Choices []chatChoice    `json:"choices"`
	Usage   *chatUsage      `json:"usage"`
	Error   json.RawMessage `json:"error"`
}

type chatChoice struct {
	Delta chatDelta `json:"delta"`
	// Message stands for Delta in the answer of a server that does not stream.
	Message      *chatDelta       `json:"message"`
	FinishReason sdk.FinishReason `json:"finish_reason"`
	Error        json.RawMessage  `json:"error"`
}

type chatDelta struct {
	sdk.ChatCompletionStreamChoiceDelta
	Content          json.RawMessage `json:"content"` // text, or a list of parts
	Reasoning        string          `json:"reasoning"`
	ReasoningDetails json.RawMessage `json:"reasoning_details"`
	ToolCalls        []callDelta     `json:"tool_calls"`
}

type callDelta struct {
	chatCall
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"` // text, or the object itself
	} `json:"function"`
}

type contentPart struct {
	Text     string          `json:"text"`
	Thinking json.RawMessage `json:"thinking"`
}

type chatUsage struct {
	sdk.Usage
	PromptTokensDetails struct {
		sdk.PromptTokensDetails
		CacheWriteTokens int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	PromptCacheHitTokens int             `json:"prompt_cache_hit_tokens"`
	Cost                 json.RawMessage `json:"cost"`
}

// reasoningDetail is one of OpenRouter's blocks of reasoning, or a piece of one.
type reasoningDetail struct {
	fields map[string]any
	texts  map[string][]byte
}

// chatReader puts a reply together from its chunks.
type chatReader struct {
	x        *wire.Attempt
	chunk    chatChunk
	text     string
	finished bool
	started  bool
	byIndex  map[int]int // from a server's index to a position in the reply's calls
	opaque   chatOpaque
	details  []reasoningDetail
}

func (r *chatReader) take(data []byte) (done bool, err error) {
	clear(r.chunk.Choices)
	r.chunk = chatChunk{Choices: r.chunk.Choices[:0]}
	if err := wire.Decode(data, &r.chunk); err != nil {
		return false, err
	}
	if r.chunk.Usage != nil {
		r.count(r.chunk.Usage)
	}
	if wire.Present(r.chunk.Error) || r.chunk.Object == "error" {
		return false, wire.Reported(data)
	}
	if len(r.chunk.Choices) == 0 {
		return false, nil
	}
	r.started = true
	choice := &r.chunk.Choices[0]
	if wire.Present(choice.Error) {
		return false, wire.Reported(choice.Error)
	}
	if err := r.add(cmp.Or(choice.Message, &choice.Delta)); err != nil {
		return false, err
	}
	return false, r.finish(choice.FinishReason) // usage or an error may still follow
}

func (r *chatReader) add(delta *chatDelta) error {
	if delta.ReasoningContent != "" {
		r.opaque.Field = "reasoning_content"
	} else if delta.Reasoning != "" {
		r.opaque.Field = "reasoning"
	}
	r.x.AddReasoning(cmp.Or(delta.ReasoningContent, delta.Reasoning))
	if err := r.addContent(delta.Content, false); err != nil {
		return err
	}
	if delta.Refusal != "" {
		r.x.AddText(delta.Refusal)
		r.x.Finish = llm.Filtered
	}
	if wire.Present(delta.ReasoningDetails) {
		r.addDetails(delta.ReasoningDetails)
	}
	for i := range delta.ToolCalls {
		if err := r.addCall(&delta.ToolCalls[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *chatReader) addContent(content json.RawMessage, thinking bool) error {
	add := r.x.AddText
	if thinking {
		add = r.x.AddReasoning
	}
	if !wire.Present(content) {
		return nil
	}
	if content[0] == '"' {
		err := wire.Decode(content, &r.text)
		add(r.text)
		return err
	}
	var parts []contentPart
	if err := wire.Decode(content, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		add(part.Text)
		if !thinking {
			if err := r.addContent(part.Thinking, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// addDetails joins the pieces of each reasoning block, since a signature covers the block's whole text.
func (r *chatReader) addDetails(list json.RawMessage) {
	var pieces []map[string]any
	_ = json.Unmarshal(list, &pieces) // in any other shape they are of no use to send back
	for _, piece := range pieces {
		if n := len(r.details); n == 0 || !r.details[n-1].continuedBy(piece) {
			r.details = append(r.details, reasoningDetail{map[string]any{}, map[string][]byte{}})
		}
		block := r.details[len(r.details)-1]
		for name, value := range piece {
			if text, ok := value.(string); ok && (name == "text" || name == "summary") {
				block.texts[name] = append(block.texts[name], text...)
			} else if value != nil && value != "" {
				block.fields[name] = value
			}
		}
	}
}

func (d reasoningDetail) continuedBy(piece map[string]any) bool {
	same := func(name string) bool { return bytes.Equal(wire.Encode(d.fields[name]), wire.Encode(piece[name])) }
	return same("type") && same("index") && d.fields["data"] == nil && d.fields["signature"] == nil
}

// addCall finds the call that a delta belongs to, or starts one. Servers leave out the index or
// the id, repeat them, or use one index for every call.
func (r *chatReader) addCall(delta *callDelta) error {
	calls, name := r.x.Calls, delta.Function.Name
	sameID := func(c *wire.Call) bool { return c.ID == delta.ID }
	at, known := len(calls)-1, len(calls) > 0
	if delta.Index != nil {
		at, known = r.byIndex[*delta.Index]
	} else if i := slices.IndexFunc(calls, sameID); i >= 0 && delta.ID != "" {
		at = i
	}
	arguments := string(delta.Function.Arguments)
	if !wire.Present(delta.Function.Arguments) {
		arguments = ""
	} else if arguments[0] == '"' {
		if err := wire.Decode(delta.Function.Arguments, &arguments); err != nil {
			return err
		}
	}
	if !known || startsAnother(calls[at], delta, arguments) {
		if _, err := r.x.StartCall("", ""); err != nil {
			return err
		}
		at = len(calls)
	}
	if r.byIndex == nil {
		r.byIndex, r.opaque.Extra = map[int]int{}, map[int]json.RawMessage{}
	}
	if delta.Index != nil {
		r.byIndex[*delta.Index] = at
	}
	call := r.x.Calls[at]
	call.ID, call.Name = cmp.Or(call.ID, delta.ID), cmp.Or(call.Name, name)
	call.Arguments = append(call.Arguments, arguments...)
	if wire.Present(delta.ExtraContent) {
		r.opaque.Extra[at] = delta.ExtraContent
	}
	return nil
}

// startsAnother reports whether a delta that points at a call is really the start of the next.
func startsAnother(call *wire.Call, delta *callDelta, arguments string) bool {
	switch {
	case delta.Function.Name == "" || call.Name == "":
		return false
	case delta.ID != "" && delta.ID != call.ID, delta.Function.Name != call.Name, delta.ID == "" && delta.Index == nil:
		return true
	}
	return strings.HasPrefix(arguments, "{") && json.Valid(call.Arguments)
}

func (r *chatReader) finish(reason sdk.FinishReason) error {
	switch reason {
	case "", sdk.FinishReasonNull:
		return nil
	case sdk.FinishReasonLength, "max_tokens", "model_length":
		r.x.Finish = llm.TokenLimit
	case "error", "abort", "network_error", "insufficient_system_resource":
		return wire.Reported([]byte(reason))
	}
	// Gemini adds its own reason after a colon.
	switch kind, _, _ := strings.Cut(string(reason), ":"); sdk.FinishReason(kind) {
	case sdk.FinishReasonContentFilter, "refusal", "sensitive":
		r.x.Finish = llm.Filtered
	case "function_call_filter":
		return wire.Reported([]byte(reason))
	}
	r.finished = true
	return nil
}

func (r *chatReader) count(u *chatUsage) {
	// xAI and Gemini count reasoning in the total, but not in the completion.
	apart := max(u.TotalTokens-u.PromptTokens-u.CompletionTokens, 0)
	r.x.Usage = agent.Usage{
		Prompt: u.PromptTokens, Completion: u.CompletionTokens + apart, Reasoning: apart,
		Cached:     cmp.Or(u.PromptTokensDetails.CachedTokens, u.PromptCacheHitTokens),
		CacheWrite: u.PromptTokensDetails.CacheWriteTokens,
	}
	if details := u.CompletionTokensDetails; details != nil && details.ReasoningTokens > 0 {
		r.x.Usage.Reasoning = details.ReasoningTokens
	}
	var cost float64
	if wire.Present(u.Cost) && wire.Decode(u.Cost, &cost) == nil {
		r.x.Cost = &cost
	}
}

// end checks that the stream held a complete reply, and stores the data to send back with it.
func (r *chatReader) end() error {
	if !r.started || !r.finished && !r.x.Events.Done {
		return wire.ErrCut
	}
	var blocks []map[string]any
	for _, block := range r.details {
		for name, text := range block.texts {
			block.fields[name] = string(text)
		}
		blocks = append(blocks, block.fields)
	}
	if blocks != nil {
		r.opaque.Details = wire.Encode(blocks)
	}
	if r.opaque.Field != "" || r.opaque.Details != nil || len(r.opaque.Extra) > 0 {
		r.x.Opaque = wire.Encode(&r.opaque)
	}
	return nil
}
