package tool

import (
	"fmt"
	"unicode/utf8"

	"mofa/kernel/agent"
	"mofa/kernel/tool/internal/picture"
)

// ResultOf converts content for a model: the bytes of an image become an attachment, and anything else
// text. Bytes that are neither are an error, in which name describes the content.
func ResultOf(name string, content agent.Content) (Result, error) {
	switch data, binary := content.(agent.Binary); {
	case content == nil:
		return Result{}, nil
	case binary && picture.Is(data):
		image, err := picture.New(name, data)
		if err != nil {
			return Result{}, err
		}
		return Result{Images: []agent.Attachment{image}}, nil
	case binary && !utf8.Valid(data):
		return Result{}, fmt.Errorf("%s is %d bytes that are neither UTF-8 text nor a PNG, JPEG, GIF or WebP image",
			name, len(data))
	}
	return Result{Text: content.String()}, nil
}
