package protocol

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	acceptPause  = 50 * time.Millisecond // after a failed accept, so that a full descriptor table does not spin
	drainTimeout = 300 * time.Millisecond
)

// A socket is one listening endpoint and the peers that are connected to it.
type socket struct {
	listener net.Listener
	role     role
	ownerOf  ownerLookup        // nil if the system cannot tell
	refusal  sync.Once          // only the first is logged, since a refused peer keeps trying
	cancel   context.CancelFunc // ends every connection
	running  sync.WaitGroup

	mu     sync.Mutex
	peers  map[*Peer]struct{}
	routes map[string]*Peer // by identity; the newest connection wins
	joined signal
}

// bind listens on one port of info. If that is tcp port 0, it stores the port
// that the system chose.
func bind(info *ConnectionInfo, port *int, as role) (*socket, error) {
	listener, err := listen(info.address(*port))
	if err != nil {
		return nil, err
	}
	if address, isTCP := listener.Addr().(*net.TCPAddr); isTCP {
		*port = address.Port
	}
	return &socket{
		listener: listener, role: as, ownerOf: ownerLookupFor(listener), cancel: func() {},
		peers: map[*Peer]struct{}{}, routes: map[string]*Peer{},
	}, nil
}

func listen(network, address string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // It only adds work to local connections.
	listener, err := config.Listen(context.Background(), network, address)
	if network == "unix" && errors.Is(err, syscall.EADDRINUSE) && removeStaleSocket(address) {
		listener, err = config.Listen(context.Background(), network, address)
	}
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%w; stop what is using it, or give another connection file", err)
	case err != nil && network == "unix" && len(address) > maxSocketPath:
		return nil, longPathError(address)
	case err != nil || network != "unix":
		return listener, err
	}
	if err := os.Chmod(address, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// removeStaleSocket removes the socket file of a process that was killed.
func removeStaleSocket(path string) bool {
	if stat, err := os.Lstat(path); err != nil || stat.Mode().Type() != fs.ModeSocket {
		return false
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED) && os.Remove(path) == nil
}

// start accepts connections until [closeSockets], and runs serve for each on a
// goroutine of its own. Connections outlive ctx, so that queued replies are sent.
func (s *socket) start(ctx context.Context, serve func(*Peer)) {
	ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	slots := make(chan struct{}, maxConnections)
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err != nil {
				time.Sleep(acceptPause)
				continue
			}
			select {
			case slots <- struct{}{}:
				s.running.Go(func() {
					s.serveConn(ctx, conn, serve)
					<-slots
				})
			default:
				_ = conn.Close()
			}
		}
	})
}

func (s *socket) serveConn(ctx context.Context, conn net.Conn, serve func(*Peer)) {
	if err := s.checkOwner(conn); err != nil {
		// Other errors come from front ends that probe a port by connecting and closing.
		if _, foreign := errors.AsType[foreignUserError](err); foreign {
			s.refusal.Do(func() { logf("refused a peer on %s: %v", conn.LocalAddr(), err) })
		}
		_ = conn.Close()
		return
	}
	p, err := openPeer(ctx, conn, s.role)
	if err != nil {
		return // Not logged: front ends probe a port by connecting and closing.
	}
	s.mu.Lock()
	s.peers[p], s.routes[p.identity] = struct{}{}, p
	s.joined.raise()
	s.mu.Unlock()

	serve(p)

	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.peers, p)
	if s.routes[p.identity] == p {
		delete(s.routes, p.identity)
	}
}

// route returns the newest live peer with an identity. If there is none, it
// returns a channel that is closed when another peer joins.
func (s *socket) route(identity string) (*Peer, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.routes[identity]; p != nil && p.ctx.Err() == nil {
		return p, nil
	}
	return nil, s.joined.next()
}

// closeSockets stops listening, which removes ipc files, gives the peers a
// moment to take what is queued for them, and disconnects them.
func closeSockets(sockets ...*socket) {
	deadline, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	for _, s := range sockets {
		_ = s.listener.Close()
		s.mu.Lock()
		peers := slices.Collect(maps.Keys(s.peers))
		s.mu.Unlock()
		for _, p := range peers {
			p.awaitBacklog(0, 0, deadline.Done())
		}
	}
	for _, s := range sockets {
		s.cancel()
	}
	for _, s := range sockets {
		s.running.Wait()
	}
}
