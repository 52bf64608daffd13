package protocol

import (
	"fmt"
	"net"
	"os"
)

// An ownerLookup returns the user id that owns the other end of a connection.
type ownerLookup func(net.Conn) (uid int, err error)

// checkOwner refuses a local peer that belongs to another user, root aside. The
// signing key does not keep such a peer out, since iopub is read without it.
func (s *socket) checkOwner(conn net.Conn) error {
	if s.ownerOf == nil || !isLocal(conn) {
		return nil
	}
	uid, err := s.ownerOf(conn)
	if err != nil {
		return fmt.Errorf("its user cannot be determined: %w", err)
	}
	if uid != 0 && uid != os.Geteuid() {
		return foreignUserError(uid)
	}
	return nil
}

type foreignUserError int

func (uid foreignUserError) Error() string {
	return fmt.Sprintf("it belongs to user %d; only the kernel's own user and root may connect", int(uid))
}

// isLocal reports whether a connection is over ipc or loopback. Both ends count,
// since a local peer can choose any of the machine's addresses as its source.
func isLocal(conn net.Conn) bool {
	ours, isTCP := conn.LocalAddr().(*net.TCPAddr)
	theirs, known := conn.RemoteAddr().(*net.TCPAddr)
	return !isTCP || !known || ours.IP.IsLoopback() || theirs.IP.IsLoopback()
}
