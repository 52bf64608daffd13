package protocol

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/go-zeromq/zmq4"
)

// chunkBytes is the most that is written before progress is reported, and the
// largest buffer that an idle peer keeps.
const chunkBytes = 64 << 10

var errNotReading = errors.New("it does not read what is sent to it")

// An outbox holds the bytes that are not yet written to a peer. Senders write
// straight to the socket while it has room, and a goroutine drains the rest,
// so no sender ever blocks on the network.
type outbox struct {
	pending  []byte
	backlog  int // pending, and what the draining goroutine holds
	overflow int // bytes that were queued above the high-water mark without waiting
	draining bool
	moved    time.Time // when the draining goroutine last made progress
	progress signal
}

// A signal is a condition variable that can be used in a select. The lock of
// the struct that holds it guards it.
type signal struct{ ch chan struct{} }

func (s *signal) next() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) raise() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// send copies messages to the peer, in one write if it can, and never waits.
func (p *Peer) send(messages ...[][]byte) {
	size := 0
	for _, frames := range messages {
		for _, frame := range frames {
			size += len(frame) + 2
		}
	}
	p.write(size, messages...)
}

// write queues messages, and counts overflow bytes against [maxOverflowBytes].
// A caller that has waited for room passes 0.
func (p *Peer) write(overflow int, messages ...[][]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.admit(overflow) {
		return
	}
	for _, frames := range messages {
		_ = p.zmtp.SendMsg(zmq4.Msg{Frames: frames}) // It fails only once the connection is gone.
	}
	p.flush()
}

// admit reports whether more may be queued. The caller holds p.mu.
func (p *Peer) admit(overflow int) bool {
	switch o := &p.out; {
	case o.backlog <= highWaterBytes:
		o.overflow = 0
	case o.overflow > maxOverflowBytes:
		p.evict(errNotReading)
	default:
		o.overflow += overflow
	}
	return p.ctx.Err() == nil
}

// flush writes what the socket takes at once, and leaves the rest to a goroutine.
// The caller holds p.mu.
func (p *Peer) flush() {
	o := &p.out
	if o.draining {
		return
	}
	written := 0
	// net.Conn has no write that does not block. After an error here, drain tries again and handles it.
	_ = p.raw.Write(func(fd uintptr) bool {
		n, _ := syscall.Write(int(fd), o.pending)
		written = max(n, 0)
		return true
	})
	o.backlog -= written
	switch {
	case o.backlog > 0:
		o.pending, o.draining, o.moved = o.pending[written:], true, time.Now()
		go p.drain()
	case cap(o.pending) > chunkBytes:
		o.pending = nil
	default:
		o.pending = o.pending[:0]
	}
}

func (p *Peer) drain() {
	for batch := p.takePending(); len(batch) > 0; batch = p.takePending() {
		for chunk := range slices.Chunk(batch, chunkBytes) {
			if _, err := p.conn.Write(chunk); err != nil {
				p.cancel(ErrDisconnected)
				return
			}
			p.mu.Lock()
			p.out.backlog -= len(chunk)
			p.out.moved = time.Now()
			p.out.progress.raise()
			p.mu.Unlock()
		}
	}
}

func (p *Peer) takePending() []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	batch := p.out.pending
	p.out.pending, p.out.draining = nil, len(batch) > 0
	return batch
}

// awaitBacklog waits until at most limit bytes are queued, the connection ends
// or stop is closed. Unless patience is zero, it evicts a peer that has read
// nothing for that long.
func (p *Peer) awaitBacklog(limit int, patience time.Duration, stop <-chan struct{}) {
	for {
		p.mu.Lock()
		if p.out.backlog <= limit {
			p.mu.Unlock()
			return
		}
		progress, moved := p.out.progress.next(), p.out.moved
		p.mu.Unlock()

		var stalled <-chan time.Time
		if patience > 0 {
			stalled = time.After(patience - time.Since(moved))
		}
		select {
		case <-progress:
		case <-stalled:
			p.evict(errNotReading)
			return
		case <-p.ctx.Done():
			return
		case <-stop:
			return
		}
	}
}
