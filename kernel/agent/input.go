package agent

import (
	"context"
	"encoding/json"
	"strings"
)

// Input is one task for an agent. The zero value is the empty input.
type Input struct {
	Content     Content
	Attachments []Attachment
	// Schema, when set, is a JSON Schema that the answer must satisfy.
	Schema json.RawMessage
	// Check, when set, further validates an answer that satisfies Schema.
	Check Check
}

// Check validates an answer. A non-empty refusal tells the model what is wrong, and the model is asked
// again. An error ends the call.
type Check func(ctx context.Context, answer json.RawMessage) (refusal string, err error)

// TextInput returns an input that holds text.
func TextInput(text string) Input { return Input{Content: Text(text)} }

// Text returns the content as text, whatever its form.
func (in Input) Text() string { return textOf(in.Content) }

// JSON returns the content as JSON, whatever its form.
func (in Input) JSON() json.RawMessage { return jsonOf(in.Content) }

// IsEmpty reports whether the input has no content and no attachments. An empty string counts as content.
func (in Input) IsEmpty() bool { return in.Content == nil && len(in.Attachments) == 0 }

// Attachment is a file that goes with a prompt, or an image that a tool returned.
type Attachment struct {
	Name string `json:"name"`
	// MediaType is text/plain, application/pdf or an image type.
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// IsImage reports whether the attachment is a picture.
func (a Attachment) IsImage() bool { return strings.HasPrefix(a.MediaType, "image/") }

// IsText reports whether Data is UTF-8 text.
func (a Attachment) IsText() bool { return strings.HasPrefix(a.MediaType, "text/") }

// ImageType returns the media type of data that starts as a PNG, JPEG, GIF or WebP image does, which
// are the kinds that providers take, or else "".
func ImageType(data []byte) string {
	switch head := string(data[:min(len(data), 14)]); {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		return "image/jpeg"
	case strings.HasPrefix(head, "GIF87a"), strings.HasPrefix(head, "GIF89a"):
		return "image/gif"
	case len(head) == 14 && head[:4] == "RIFF" && head[8:] == "WEBPVP":
		return "image/webp"
	}
	return ""
}
