package agent

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Content is what an agent receives or returns: [Text], [Texts], [JSON], [Map] or [Binary].
// An output may also hold [Failure] or [Streamed]. Nil is the empty content.
type Content interface {
	// Form names the content's type, such as "text".
	Form() string
	String() string
	JSON() json.RawMessage
}

type (
	// Text is one piece of text.
	Text string
	// Texts is several pieces of text. As one text, each stands on its own line.
	Texts []string
	// JSON is an encoded JSON value.
	JSON json.RawMessage
	// Map holds named values that can be encoded as JSON.
	Map map[string]any
	// Binary is raw bytes.
	Binary []byte
	// Failure is an answer that reports a problem. The call that returns it has still succeeded.
	Failure string
	// Streamed stands for a reply that was delivered only as [Delta] events.
	Streamed struct{}
)

//revive:disable:exported These methods implement Content.

func (Text) Form() string     { return "text" }
func (Texts) Form() string    { return "texts" }
func (JSON) Form() string     { return "json" }
func (Map) Form() string      { return "map" }
func (Binary) Form() string   { return "binary" }
func (Failure) Form() string  { return "error" }
func (Streamed) Form() string { return "stream" }

func (t Text) String() string    { return string(t) }
func (t Texts) String() string   { return strings.Join(t, "\n") }
func (j JSON) String() string    { return string(j.JSON()) }
func (m Map) String() string     { return string(m.JSON()) }
func (b Binary) String() string  { return strings.ToValidUTF8(string(b), "\uFFFD") }
func (f Failure) String() string { return "Error: " + string(f) }
func (Streamed) String() string  { return "[STREAM]" }

func (t Text) JSON() json.RawMessage    { return Encode(string(t)) }
func (t Texts) JSON() json.RawMessage   { return Encode(append([]string{}, t...)) }
func (j JSON) JSON() json.RawMessage    { return Encode(json.RawMessage(j)) }
func (m Map) JSON() json.RawMessage     { return Encode(map[string]any(m)) }
func (f Failure) JSON() json.RawMessage { return Encode(Map{"error": string(f)}) }
func (Streamed) JSON() json.RawMessage  { return Encode(Map{"stream": true}) }
func (b Binary) JSON() json.RawMessage {
	return Encode(Map{"binary": base64.StdEncoding.EncodeToString(b)})
}

//revive:enable:exported

func textOf(c Content) string {
	if c == nil {
		return ""
	}
	return c.String()
}

func jsonOf(c Content) json.RawMessage {
	if c == nil {
		return json.RawMessage("null")
	}
	return c.JSON()
}

// checkJSON returns an error if content or its metadata cannot be encoded as JSON, as with NaN or a channel.
func checkJSON(c Content, metadata map[string]any) (err error) {
	switch c := c.(type) {
	case JSON:
		_, err = Marshal(json.RawMessage(c))
	case Map:
		_, err = Marshal(c)
	}
	if err == nil && metadata != nil {
		_, err = Marshal(metadata)
	}
	return err
}
