package protocol

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"github.com/google/uuid"
)

// ErrDisconnected means that the connection to the other end is gone.
var ErrDisconnected = errors.New("the connection was closed")

// Peer is the other end of one connection. A *Peer is comparable, and a client
// that reconnects is a new one.
type Peer struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	conn     net.Conn
	zmtp     *zmq4.Conn
	identity string

	mu  sync.Mutex // guards out, and zmtp's writes into it
	out outbox
}

// Context returns a context that is cancelled when the connection ends.
func (p *Peer) Context() context.Context { return p.ctx }

// A link is the connection as zmq4 sees it: reads are guarded, and once the
// handshake is over, writes only fill the outbox.
type link struct {
	net.Conn
	guard *frameGuard
	out   *outbox
}

func (l *link) Read(p []byte) (int, error) { return l.guard.Read(p) }

func (l *link) Write(p []byte) (int, error) {
	if l.out == nil {
		return l.Conn.Write(p)
	}
	l.out.pending = append(l.out.pending, p...)
	l.out.backlog += len(p)
	return len(p), nil
}

// A role describes this end of a connection.
type role struct {
	socketType zmq4.SocketType
	identity   string // empty on the side that listens
	limit      int    // of the bytes in a received message
}

// openPeer performs the ZMTP handshake. It closes conn if that fails, and
// otherwise when ctx ends.
func openPeer(ctx context.Context, conn net.Conn, as role) (*Peer, error) {
	p := &Peer{conn: conn}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	context.AfterFunc(p.ctx, func() { _ = conn.Close() })
	if err := p.handshake(as); err != nil {
		p.cancel(err)
		return nil, err
	}
	return p, nil
}

func (p *Peer) handshake(as role) (err error) {
	defer func() {
		// zmq4 panics on truncated metadata and on an unknown socket type.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("bad ZeroMQ handshake: %v", cause)
		}
	}()
	if err = p.conn.SetDeadline(time.Now().Add(handshakeTimeout)); err != nil {
		return err
	}
	l := &link{Conn: p.conn, guard: newFrameGuard(p.conn)}
	p.zmtp, err = zmq4.Open(l, null.Security(), as.socketType, zmq4.SocketIdentity(as.identity), as.identity == "", nil)
	if err != nil {
		return err
	}
	l.out, l.guard.limit, l.guard.onCommand = &p.out, as.limit, p.answerPing
	p.identity = p.zmtp.Peer.Meta["Identity"]
	if p.identity == "" {
		p.identity = uuid.NewString()
	}
	return p.conn.SetDeadline(time.Time{})
}

// answerPing queues a PONG. Left to itself, zmq4 would write one into the
// middle of an outgoing message.
func (p *Peer) answerPing(command []byte) {
	const ttlBytes = 2
	body, isPing := bytes.CutPrefix(command, []byte("\x04PING"))
	if !isPing || len(body) < ttlBytes {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.admit(len(command)) {
		_ = p.zmtp.SendCmd(zmq4.CmdPong, body[ttlBytes:]) // Filling the outbox cannot fail.
		p.flush()
	}
}

// receive hands each message to handle, in order, until the connection ends.
func (p *Peer) receive(handle func(frames [][]byte)) {
	for p.ctx.Err() == nil {
		msg, err := p.zmtp.RecvMsg()
		switch {
		case errors.Is(err, errTooLarge):
			p.evict(errors.Unwrap(err))
		case err != nil:
			p.cancel(ErrDisconnected)
		default:
			handle(msg.Frames)
		}
	}
}

// receiveMessages is receive for signed messages. It skips those that fail
// verification, and logs the first.
func (p *Peer) receiveMessages(c *codec, handle func(*Message)) {
	logged := false
	p.receive(func(frames [][]byte) {
		m, err := c.decode(frames)
		if err == nil {
			handle(m)
		} else if !logged {
			logged = true
			logf("ignored a message: %v", err)
		}
	})
}

// evict disconnects a peer that misbehaves, and logs why.
func (p *Peer) evict(cause error) {
	if p.ctx.Err() == nil {
		logf("disconnected a peer: %v", cause)
		p.cancel(cause)
	}
}
