package protocol

import (
	"errors"
	"slices"
	"time"

	"github.com/go-zeromq/zmq4"
)

// chunkBytes is the most that is written before progress is reported.
const chunkBytes = 64 << 10

var errNotReading = errors.New("it does not read what is sent to it")

// An outbox holds the bytes that are not yet written to a peer. A goroutine
// drains it, so no sender ever blocks on the network.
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

// flush starts a goroutine to write the pending bytes, unless one is running.
// The caller holds p.mu.
func (p *Peer) flush() {
	if !p.out.draining {
		p.out.draining, p.out.moved = true, time.Now()
		go p.drain()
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
