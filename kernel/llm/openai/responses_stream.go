package openai

import (
	"bytes"
	"cmp"
	"encoding/json"

	sdk "github.com/sashabaranov/go-openai"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/llm/wire"
)

// responsesEvent keeps items raw, since the library's event loses their encrypted reasoning.
type responsesEvent struct {
	Type     string          `json:"type"`
	Delta    string          `json:"delta"`
	Item     json.RawMessage `json:"item"`
	Response json.RawMessage `json:"response"`
	Error    json.RawMessage `json:"error"`
}

type outputItem struct {
	sdk.ResponseOutputItem
	EncryptedContent string `json:"encrypted_content"`
}

// outcome is the part of a finished response that has not already come in events.
type outcome struct {
	Output            []json.RawMessage `json:"output"`
	Usage             sdk.ResponseUsage `json:"usage"`
	IncompleteDetails json.RawMessage   `json:"incomplete_details"`
	Error             json.RawMessage   `json:"error"`
}

// responsesReader puts a reply together from its events.
type responsesReader struct {
	x     *wire.Attempt
	event responsesEvent
	items []json.RawMessage
	// limit is the request's token limit, or 0.
	limit int
	// sealed and unsealed say that reasoning came with and without its encrypted form.
	sealed, unsealed         bool
	said, reasoned, finished bool
}

func (r *responsesReader) take(data []byte) (done bool, err error) {
	r.event = responsesEvent{}
	if err := wire.Decode(data, &r.event); err != nil {
		return false, err
	}
	switch event := &r.event; event.Type {
	case "response.refusal.delta":
		r.x.Finish = llm.Filtered
		fallthrough
	case "response.output_text.delta":
		r.said = true
		r.x.AddText(event.Delta)
	case "response.reasoning_summary_part.added":
		if r.reasoned {
			r.x.AddReasoning("\n\n")
		}
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.reasoned = true
		r.x.AddReasoning(event.Delta)
	case "response.output_item.done":
		return false, r.addItem(event.Item)
	case "response.completed", "response.incomplete", "response.failed":
		return true, r.finish(event)
	default:
		if event.Type == "error" || wire.Present(event.Error) {
			return false, wire.Reported(data)
		}
	}
	return false, nil
}

func (r *responsesReader) addItem(raw json.RawMessage) error {
	var item outputItem
	if err := wire.Decode(raw, &item); err != nil {
		return err
	}
	r.items = append(r.items, raw)
	switch item.Type {
	case "message":
		for _, part := range item.Content {
			if !r.said {
				r.x.AddText(part.Text + part.Refusal)
			}
		}
	case "reasoning":
		r.sealed, r.unsealed = true, r.unsealed || item.EncryptedContent == ""
	case "function_call":
		call, err := r.x.StartCall(item.CallID, item.Name)
		if err != nil {
			return err
		}
		call.Arguments = []byte(item.Arguments)
	}
	return nil
}

func (r *responsesReader) finish(event *responsesEvent) error {
	var result outcome
	if err := wire.Decode(event.Response, &result); err != nil {
		return err
	}
	input := cmp.Or(result.Usage.InputTokensDetails, &sdk.ResponseInputTokensDetails{})
	output := cmp.Or(result.Usage.OutputTokensDetails, &sdk.ResponseOutputTokensDetails{})
	r.x.Usage = agent.Usage{
		Prompt: result.Usage.InputTokens, Completion: result.Usage.OutputTokens,
		Cached: input.CachedTokens, CacheWrite: input.CacheWriteTokens, Reasoning: output.ReasoningTokens,
	}
	switch {
	case wire.Present(result.Error):
		return wire.Reported(result.Error)
	case event.Type == "response.failed":
		return wire.Reported([]byte("it gave no reason"))
	case bytes.Contains(result.IncompleteDetails, []byte(`"content_filter"`)):
		r.x.Finish = llm.Filtered
	case event.Type == "response.incomplete":
		r.x.Finish = llm.TokenLimit
	case result.IncompleteDetails == nil && r.limit > 0 && result.Usage.OutputTokens >= r.limit:
		// llama.cpp has no such field, not even as null, and calls every reply completed.
		r.x.Finish = llm.TokenLimit
	}
	if r.items == nil { // some servers send their items only here
		for _, item := range result.Output {
			if err := r.addItem(item); err != nil {
				return err
			}
		}
	}
	r.finished = true
	return nil
}

// end checks that the stream held a complete reply. Reasoning must be sent back with exactly the items that
// followed it, so all items are kept.
func (r *responsesReader) end() error {
	if !r.finished {
		return wire.ErrCut
	}
	if r.sealed && !r.unsealed {
		r.x.Opaque = wire.Encode(r.items)
	}
	return nil
}
