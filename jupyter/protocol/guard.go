package protocol

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// The layout of ZMTP 3: https://rfc.zeromq.org/spec/23/.
const (
	greetingBytes = 64
	flagMore      = 1
	flagLong      = 2
	flagCommand   = 4
)

// readBufferBytes has room for any command.
const readBufferBytes = 2 * maxSmallMessageBytes

var errTooLarge = errors.New("its message is too large")

// A frameGuard passes a ZMTP stream on to zmq4, which allocates whatever
// length a frame announces. The guard fails the read before zmq4 sees a length
// over the limit, and buffers a large frame until all of it has arrived.
type frameGuard struct {
	in    *bufio.Reader
	limit int // of the bytes in one message
	// onCommand takes command frames out of the stream. While it is nil, as it
	// is during the handshake, they pass like any other frame.
	onCommand func(body []byte)

	source io.Reader // of the current frame
	left   int       // bytes of the current frame that have not been passed on
	bytes  int       // in the current message so far
	frames int       // in the current message so far
}

func newFrameGuard(r io.Reader) *frameGuard {
	in := bufio.NewReaderSize(r, readBufferBytes)
	return &frameGuard{in: in, limit: maxSmallMessageBytes, source: in, left: greetingBytes}
}

func (g *frameGuard) Read(p []byte) (int, error) {
	for g.left == 0 {
		if err := g.admitFrame(); err != nil {
			return 0, err
		}
	}
	n, err := g.source.Read(p[:min(len(p), g.left)])
	g.left -= n
	return n, err
}

// admitFrame makes the next frame current, or consumes it if it is a command.
func (g *frameGuard) admitFrame() error {
	g.source = g.in
	flags, headBytes, size, err := g.peekHead()
	if err != nil {
		return err
	}
	if flags&flagCommand != 0 && g.onCommand != nil {
		return g.consumeCommand(headBytes, size)
	}
	if size > uint64(g.limit-g.bytes) || g.frames == maxFrames {
		return fmt.Errorf("%w: the limit is %d bytes in %d frames", errTooLarge, g.limit, maxFrames)
	}
	g.bytes += int(size)
	g.frames++
	if flags&flagMore == 0 {
		g.bytes, g.frames = 0, 0
	}
	length := headBytes + int(size)
	if length > readBufferBytes {
		frame, err := io.ReadAll(io.LimitReader(g.in, int64(length)))
		if err != nil {
			return err
		}
		if len(frame) < length {
			return io.ErrUnexpectedEOF
		}
		g.source = bytes.NewReader(frame)
	}
	g.left = length
	return nil
}

func (g *frameGuard) peekHead() (flags byte, headBytes int, size uint64, err error) {
	head, err := g.in.Peek(2)
	if err != nil {
		return 0, 0, 0, err
	}
	if head[0]&flagLong == 0 {
		return head[0], 2, uint64(head[1]), nil
	}
	head, err = g.in.Peek(9)
	if err != nil {
		return 0, 0, 0, err
	}
	return head[0], 9, binary.BigEndian.Uint64(head[1:]), nil
}

func (g *frameGuard) consumeCommand(headBytes int, size uint64) error {
	if size > maxSmallMessageBytes {
		return fmt.Errorf("%w: the limit for a command is %d bytes", errTooLarge, maxSmallMessageBytes)
	}
	frame, err := g.in.Peek(headBytes + int(size))
	if err != nil {
		return err
	}
	g.onCommand(frame[headBytes:])
	_, err = g.in.Discard(len(frame))
	return err
}
