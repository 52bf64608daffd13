package anthropic

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"mofa/kernel/agent"
	"mofa/kernel/llm"
	"mofa/kernel/llm/wire"
)

type event struct {
	Type         string          `json:"type"`
	Index        int             `json:"index"`
	ContentBlock json.RawMessage `json:"content_block"`
	Delta        struct {
		Text        string `json:"text"`
		Thinking    string `json:"thinking"`
		Signature   string `json:"signature"`
		PartialJSON string `json:"partial_json"`
		StopReason  string `json:"stop_reason"`
	} `json:"delta"`
	Message struct {
		Usage json.RawMessage `json:"usage"`
	} `json:"message"`
	Usage json.RawMessage `json:"usage"`
	Error json.RawMessage `json:"error"`
}

// usage is cumulative: a later event replaces the counts that it has.
type usage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// arriving is a block whose deltas are still coming.
type arriving struct {
	block
	text, signature []byte
	call            *wire.Call
}

// reader puts a reply together from its events.
type reader struct {
	x       *wire.Attempt
	usage   usage
	blocks  []*arriving
	byIndex map[int]*arriving
}

func (r *reader) read() error {
	r.byIndex = map[int]*arriving{}
	for e := new(event); e.Type != "message_stop"; {
		data, err := r.x.Events.Next()
		if errors.Is(err, io.EOF) {
			return wire.ErrCut
		} else if err != nil {
			return err
		}
		*e = event{}
		if err := wire.Decode(data, e); err != nil {
			return err
		}
		if wire.Present(e.Error) {
			return wire.Reported(data)
		}
		if err := r.take(e); err != nil {
			return err
		}
	}
	r.end()
	return nil
}

func (r *reader) take(e *event) error {
	switch e.Type {
	case "message_start":
		return r.count(e.Message.Usage)
	case "content_block_start":
		return r.start(e)
	case "content_block_delta":
		b := r.byIndex[e.Index]
		if b == nil {
			return wire.Reported([]byte("it continued a block that it had not started"))
		}
		r.extend(b, e.Delta.Text, e.Delta.Thinking, e.Delta.Signature)
		if b.call != nil {
			b.call.Arguments = append(b.call.Arguments, e.Delta.PartialJSON...)
		}
	case "message_delta":
		switch e.Delta.StopReason {
		case "max_tokens", "model_context_window_exceeded":
			r.x.Finish = llm.TokenLimit
		case "refusal":
			r.x.Finish = llm.Filtered
		}
		return r.count(e.Usage)
	}
	return nil
}

func (r *reader) start(e *event) (err error) {
	b := &arriving{}
	if err := wire.Decode(e.ContentBlock, &b.block); err != nil {
		return err
	}
	r.blocks, r.byIndex[e.Index] = append(r.blocks, b), b
	thinking := ""
	if b.Thinking != nil {
		thinking = *b.Thinking
	}
	r.extend(b, b.Text, thinking, b.Signature)
	if b.Type == "tool_use" {
		b.call, err = r.x.StartCall(b.ID, b.Name)
	}
	return err
}

func (r *reader) extend(b *arriving, text, thinking, signature string) {
	r.x.AddReasoning(thinking)
	r.x.AddText(text)
	b.text = append(append(b.text, text...), thinking...)
	b.signature = append(b.signature, signature...)
}

func (r *reader) count(raw json.RawMessage) error {
	if !wire.Present(raw) {
		return nil
	}
	err := wire.Decode(raw, &r.usage)
	u := r.usage
	r.x.Usage = agent.Usage{
		Prompt: u.Input + u.CacheRead + u.CacheWrite, Completion: u.Output,
		Cached: u.CacheRead, CacheWrite: u.CacheWrite, Reasoning: u.Details.Thinking,
	}
	return err
}

// end keeps all the blocks of a reply if any is signed, since they must be sent back in the same order.
func (r *reader) end() {
	var blocks []block
	signed := false
	for _, b := range r.blocks {
		switch text := string(b.text); {
		case b.call != nil:
			if len(b.call.Arguments) == 0 {
				b.call.Arguments = b.Input
			}
			b.Input = json.RawMessage(wire.Arguments(string(b.call.Arguments)))
		case b.Type == "text" && strings.TrimSpace(text) != "":
			b.Text = text
		case b.Type == "thinking" && len(b.signature) > 0:
			b.Thinking, b.Signature, signed = &text, string(b.signature), true
		case b.Type == "redacted_thinking":
			signed = true
		default:
			continue
		}
		blocks = append(blocks, b.block)
	}
	if signed {
		r.x.Opaque = wire.Encode(blocks)
	}
}
