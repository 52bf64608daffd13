// Package picture decides which images a tool may hand to a model. One that providers refuse
// would stay in the history, and fail every later request.
package picture

import (
	"fmt"

	"mofa/kernel/agent"
)

// MaxSize is the size of the largest image, in bytes.
const MaxSize = 5 << 20

// Is reports whether data starts as a PNG, JPEG, GIF or WebP image does.
func Is(data []byte) bool { return agent.ImageType(data) != "" }

// New returns data as an attachment, or says why a model cannot be shown it.
func New(name string, data []byte) (agent.Attachment, error) {
	switch {
	case !Is(data):
		return agent.Attachment{}, fmt.Errorf("%s is not a PNG, JPEG, GIF or WebP image", name)
	case len(data) > MaxSize:
		return agent.Attachment{}, fmt.Errorf("%s is larger than %d MiB; scale it down", name, MaxSize>>20)
	}
	return agent.Attachment{Name: name, MediaType: agent.ImageType(data), Data: data}, nil
}
