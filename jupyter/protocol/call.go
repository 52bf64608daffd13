package protocol

import (
	"context"

	"github.com/go-zeromq/zmq4"
)

// The message types of custom calls, which travel on the shell socket.
const (
	callRequest = "mofa_request"
	callReply   = "mofa_reply"
)

// CallHandler answers custom calls. They bypass the cell queue, and nothing of
// them appears on iopub.
type CallHandler interface {
	// Call receives each peer's calls in the order in which they were sent, on
	// the goroutine that reads from that peer, so it must not block: it starts
	// a goroutine for the work. ctx ends with the peer's connection. If Call
	// panics, the peer gets a reply with the fields of a Jupyter error reply.
	Call(ctx context.Context, call *Call)
}

// Call is one mofa_request message.
type Call struct {
	ID      string // the message's id, which its replies name as their parent
	Content []byte // JSON that has not been parsed
	Peer    *Peer

	codec   *codec
	request *Message
}

// Reply sends content, which must be a JSON object, to the caller as a
// mofa_reply. It may be called any number of times, from any goroutine, and
// does not keep content. While the peer is far behind, Reply waits for as long
// as it takes. It returns [ErrDisconnected] once the peer is gone.
func (c *Call) Reply(content []byte) error {
	c.Peer.awaitBacklog(highWaterBytes, 0, nil)
	if c.Peer.ctx.Err() != nil {
		return ErrDisconnected
	}
	c.Peer.write(0, c.codec.encodeReply(c.request, callReply, content))
	return nil
}

func dispatchCall(h CallHandler, c *codec, p *Peer, m *Message) {
	failure := attempt(func() error {
		h.Call(p.ctx, &Call{ID: m.ID, Content: m.Content, Peer: p, codec: c, request: m})
		return nil
	})
	if failure != nil {
		p.send(c.encodeReply(m, callReply, mustJSON(failure)))
	}
}

// CallServer serves custom calls and nothing else, for a program that is not a
// Jupyter kernel.
type CallServer struct {
	codec *codec
	shell *socket
}

// ListenCalls binds the shell socket of info.
func ListenCalls(info ConnectionInfo) (*CallServer, error) {
	c, err := newCodec(info)
	if err != nil {
		return nil, err
	}
	shell, err := bind(&info, &info.ShellPort, role{socketType: zmq4.Router, limit: MaxMessageBytes})
	if err != nil {
		return nil, err
	}
	return &CallServer{codec: c, shell: shell}, nil
}

// Serve answers calls until ctx ends, then closes the socket and returns nil.
// It may be called once.
func (s *CallServer) Serve(ctx context.Context, h CallHandler) error {
	s.shell.start(ctx, func(p *Peer) {
		p.receiveMessages(s.codec, func(m *Message) {
			if m.Type == callRequest {
				dispatchCall(h, s.codec, p, m)
			}
		})
	})
	<-ctx.Done()
	closeSockets(s.shell)
	return nil
}
