package tool

import (
	"fmt"
	"unicode/utf8"

	"mofa/kernel/agent"
	"mofa/kernel/tool/internal/picture"
)

// ResultOf returns content as a model can take it: the bytes of an image as that image, and anything
// else as text. Bytes that are neither are an error, which calls them by name.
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
