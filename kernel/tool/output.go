package tool

import (
	"context"
	"sync/atomic"

	"mofa/internal/clip"
)

const (
	// MaxOutput is how many bytes of a tool's text reach the model.
	MaxOutput = 64 << 10
	// maxPrinted leaves room under MaxOutput for the note at a cut, and for how the call ended.
	maxPrinted = MaxOutput - 4<<10
)

// printedKey holds where the running call keeps the buffer from [NewOutput].
type printedKey struct{}

// NewOutput returns a buffer for what a tool prints, which cuts it to size for a result. If the call
// is stopped or passes its deadline, what the buffer holds is reported, even if the tool never returns.
func NewOutput(ctx context.Context) *clip.Buffer {
	output := clip.New(maxPrinted*3/4, maxPrinted/4, SiteOf(ctx).Secrets)
	if printed, ok := ctx.Value(printedKey{}).(*atomic.Pointer[clip.Buffer]); ok {
		printed.Store(output)
	}
	return output
}

// watchOutput returns a context for one call, and a function that gives what it has printed so far.
func watchOutput(ctx context.Context) (_ context.Context, printed func() string) {
	output := new(atomic.Pointer[clip.Buffer])
	return context.WithValue(ctx, printedKey{}, output), func() string {
		if buffer := output.Load(); buffer != nil {
			return buffer.String()
		}
		return ""
	}
}

// Cut returns valid UTF-8 of about [MaxOutput] bytes at most. Of a longer text it keeps the start
// and the end, and says so between them.
func (s *Site) Cut(text string) string {
	buffer := clip.New(MaxOutput*3/4, MaxOutput/4, s.Secrets)
	buffer.Add(text)
	return buffer.String()
}
