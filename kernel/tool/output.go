package tool

import (
	"context"

	"mofa/internal/clip"
	"mofa/kernel/run"
)

const (
	// MaxOutput is how many bytes of a tool's text reach the model.
	MaxOutput = 64 << 10
	// maxPrinted leaves room under MaxOutput for the note at a cut, and for how the call ended.
	maxPrinted = MaxOutput - 4<<10
)

// NewOutput returns a buffer for what a tool prints, which cuts it to size for a result. If the call
// is stopped or passes its deadline, what the buffer holds is reported, even if the tool never returns.
func NewOutput(ctx context.Context) *clip.Buffer {
	output := clip.New(maxPrinted*3/4, maxPrinted/4, EnvironmentOf(ctx).Secrets)
	run.Current(ctx).SetPartial(output)
	return output
}

// Cut returns valid UTF-8 of about [MaxOutput] bytes at most. Of a longer text it keeps the start
// and the end, and says so between them.
func (s *Environment) Cut(text string) string {
	buffer := clip.New(MaxOutput*3/4, MaxOutput/4, s.Secrets)
	buffer.Add(text)
	return buffer.String()
}
