package proc

import (
	"bytes"
	"fmt"
	"sync"
)

// longestWord is how far a cut moves to fall between words. Half a key could not be masked.
const longestWord = 512

// clip keeps the start and the end of what is written to it.
type clip struct {
	headSize, tailSize int

	mu         sync.Mutex
	head, tail []byte
	total      int64
}

func (c *clip) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	room := min(c.headSize-len(c.head), len(p))
	c.head, c.tail = append(c.head, p[:room]...), append(c.tail, p[room:]...)
	if len(c.tail) > 2*c.tailSize {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.tailSize:]...)
	}
	return len(p), nil
}

func (c *clip) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	head, tail := c.head, c.tail[max(0, len(c.tail)-c.tailSize):]
	if int64(len(head)+len(tail)) == c.total {
		return string(head) + string(tail)
	}
	if i := bytes.LastIndexAny(head, " \n"); i >= 0 && len(head)-i <= longestWord {
		head = head[:i]
	}
	if i := bytes.IndexAny(tail, " \n"); i < longestWord {
		tail = tail[i+1:]
	}
	note := fmt.Sprintf("[output cut: %d of %d bytes are left out here]\n", c.total-int64(len(head)+len(tail)), c.total)
	if len(head) > 0 {
		note = "\n" + note
	}
	return string(head) + note + string(tail)
}
