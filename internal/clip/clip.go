// Package clip shortens a long output to its start and its end, in bounded memory.
package clip

import (
	"fmt"
	"strings"
	"sync"
)

// margin is how much is kept past each cut, so that a secret which spans the cut is masked whole.
// Linux passes no longer environment variable to a program.
const margin = 128 << 10

// Buffer keeps the start and the end of what is written to it. It is safe for concurrent use.
type Buffer struct {
	headSize, tailSize int
	mask               func(string) string

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

// New returns a buffer that shows head bytes of the start and tail bytes of the end. Before it cuts
// a text it passes it through mask, since half of a secret could not be recognised later.
// The mask may be nil for text that is masked already.
func New(head, tail int, mask func(string) string) *Buffer {
	if mask == nil {
		mask = func(text string) string { return text }
	}
	return &Buffer{headSize: head, tailSize: tail, mask: mask}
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
// A text that fits is not masked.
func (b *Buffer) String() string {
	b.mu.Lock()
	kept, total := string(b.head)+string(b.tail), b.total
	b.mu.Unlock()
	if len(kept) <= b.headSize+b.tailSize {
		return strings.ToValidUTF8(kept, "\uFFFD")
	}

	// Each end is masked with its margin and without. The two differ only where a secret spans the cut.
	head, tail := b.mask(kept[:b.headSize]), b.mask(kept[len(kept)-b.tailSize:])
	safeHead := commonPrefix(head, b.mask(kept[:min(len(kept), b.headSize+margin)]))
	safeTail := commonSuffix(tail, b.mask(kept[max(0, len(kept)-b.tailSize-margin):]))
	dropped := total - int64(b.headSize+b.tailSize) + int64(len(head)-len(safeHead)+len(tail)-len(safeTail))
	if safeHead != "" {
		safeHead += "\n"
	}
	return fmt.Sprintf("%s[output cut: %d of %d bytes are left out here]\n%s",
		strings.ToValidUTF8(safeHead, ""), dropped, total, strings.ToValidUTF8(safeTail, ""))
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func commonSuffix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return a[len(a)-n:]
}
