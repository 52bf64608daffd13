// Package clip shortens a long output to its start and its end, in bounded memory.
package clip

import (
	"fmt"
	"strings"
	"sync"
)

// margin is how much is kept past each cut, so that a secret which spans the cut can be seen whole.
// Linux passes no longer environment variable to a program.
const margin = 128 << 10

// Secrets says where a text must not be cut, since half of a secret could not be masked later.
type Secrets interface {
	// Around returns the bounds of the secret that a cut at an offset would split, or else that offset twice.
	Around(text string, offset int) (start, end int)
}

// Buffer keeps the start and the end of what is written to it. It is safe for concurrent use.
type Buffer struct {
	headSize, tailSize int
	secrets            Secrets

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// New returns a buffer that shows head bytes of the start and tail bytes of the end.
func New(head, tail int, secrets Secrets) *Buffer {
	return &Buffer{headSize: head, tailSize: tail, secrets: secrets}
}

// Write implements [io.Writer]. It never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	write(b, p)
	return len(p), nil
}

// Add is Write for a string.
func (b *Buffer) Add(text string) { write(b, text) }

func write[T string | []byte](b *Buffer, p T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.total += int64(len(p))
	room := min(b.headSize+margin-len(b.head), len(p))
	b.head, p = append(b.head, p[:room]...), p[room:]
	keep := b.tailSize + margin
	b.tail = append(b.tail, p[max(0, len(p)-keep):]...)
	if len(b.tail) > 2*keep {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-keep:]...)
	}
}

// String returns the text so far as valid UTF-8. If it is cut, a note there gives its true size.
func (b *Buffer) String() string {
	b.mu.Lock()
	kept, total := string(b.head)+string(b.tail), b.total
	b.mu.Unlock()
	if len(kept) <= b.headSize+b.tailSize {
		return strings.ToValidUTF8(kept, "\uFFFD")
	}
	headEnd, _ := b.secrets.Around(kept, b.headSize)
	_, tailStart := b.secrets.Around(kept, len(kept)-b.tailSize)
	head, tail := kept[:headEnd], kept[tailStart:]
	dropped := total - int64(len(head)+len(tail))
	if head != "" {
		head += "\n"
	}
	return fmt.Sprintf("%s[output cut: %d of %d bytes are left out here]\n%s",
		strings.ToValidUTF8(head, ""), dropped, total, strings.ToValidUTF8(tail, ""))
}
