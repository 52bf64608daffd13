package protocol

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// A tcpSocket is what Linux reports of one tcp socket.
type tcpSocket struct {
	uid       int
	listening bool
	// closed says that no process holds the socket any more, so its uid means nothing.
	closed bool
}

// A tcpTable finds the socket with a local and a remote address.
type tcpTable func(local, remote netip.AddrPort) (tcpSocket, error)

const tcpListen = 10 // the state of a listening socket

var errNoSocket = errors.New("its socket is closed, or is not on this system")

// ownerLookupFor returns a way to find the owners of a listener's peers, or nil
// if the system offers none. A table is chosen by whether it shows the listener
// itself, before any peer is served, so that a later failure can refuse the peer.
func ownerLookupFor(listener net.Listener) ownerLookup {
	address, isTCP := listener.Addr().(*net.TCPAddr)
	if !isTCP {
		return unixOwner
	}
	nobody := netip.AddrPortFrom(netip.IPv6Unspecified(), 0)
	if address.IP.To4() != nil {
		nobody = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	}
	for _, find := range []tcpTable{findByNetlink, findInProc} {
		if _, err := find(endpoint(address), nobody); err == nil {
			return find.owner
		}
	}
	logf("this system does not say who owns a socket, so any local user can connect to %s; use ipc", address)
	return nil
}

func unixOwner(conn net.Conn) (int, error) {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		peer, optionErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(err, optionErr); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}

func (find tcpTable) owner(conn net.Conn) (int, error) {
	peer, err := find(endpoint(conn.RemoteAddr()), endpoint(conn.LocalAddr()))
	if err == nil && (peer.closed || peer.listening) { // Netlink falls back to a listener on the same port.
		err = errNoSocket
	}
	return peer.uid, err
}

// endpoint gives an IPv4 address in its four-byte form, also from an IPv6 socket.
func endpoint(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

// findByNetlink asks for one socket, in constant time. See sock_diag(7).
func findByNetlink(local, remote netip.AddrPort) (tcpSocket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return tcpSocket{}, err
	}
	defer unix.Close(fd)
	linux := &unix.SockaddrNetlink{Family: unix.AF_NETLINK}
	if err := unix.Sendto(fd, diagRequest(local, remote), 0, linux); err != nil {
		return tcpSocket{}, err
	}
	// Linux has queued the reply by the time that Sendto returns.
	reply := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, reply, unix.MSG_DONTWAIT)
	if err != nil {
		return tcpSocket{}, err
	}
	// Offsets in struct nlmsghdr, and in the struct inet_diag_msg that follows it.
	const kind, state, uid, inode, end = 4, 17, 80, 84, 88
	if n < end || binary.NativeEndian.Uint16(reply[kind:]) != unix.SOCK_DIAG_BY_FAMILY {
		return tcpSocket{}, errNoSocket
	}
	return tcpSocket{
		uid:       int(binary.NativeEndian.Uint32(reply[uid:])),
		listening: reply[state] == tcpListen,
		closed:    binary.NativeEndian.Uint32(reply[inode:]) == 0,
	}, nil
}

// diagRequest returns a struct nlmsghdr and a struct inet_diag_req_v2.
func diagRequest(local, remote netip.AddrPort) []byte {
	const size, all = 72, ^uint32(0)
	family := byte(unix.AF_INET6)
	if local.Addr().Is4() {
		family = unix.AF_INET
	}
	host := binary.NativeEndian
	b := host.AppendUint32(make([]byte, 0, size), size)
	b = host.AppendUint16(b, unix.SOCK_DIAG_BY_FAMILY)
	b = host.AppendUint16(b, unix.NLM_F_REQUEST)
	b = host.AppendUint64(b, 0) // the sequence number and the sender
	b = append(b, family, unix.IPPROTO_TCP, 0, 0)
	b = host.AppendUint32(b, all) // states
	b = binary.BigEndian.AppendUint16(b, local.Port())
	b = binary.BigEndian.AppendUint16(b, remote.Port())
	for _, address := range []netip.Addr{local.Addr(), remote.Addr()} {
		var padded [16]byte
		copy(padded[:], address.AsSlice())
		b = append(b, padded[:]...)
	}
	b = host.AppendUint32(b, 0)                              // the interface
	return host.AppendUint32(host.AppendUint32(b, all), all) // no cookie
}

// findInProc reads the list of all sockets. That takes milliseconds, but works
// in sandboxes that allow no netlink.
func findInProc(local, remote netip.AddrPort) (tcpSocket, error) {
	if local.Addr().Is4() {
		found, err := scanProc("/proc/net/tcp", procAddress(local, 4), procAddress(remote, 4))
		if !errors.Is(err, errNoSocket) {
			return found, err
		}
	}
	return scanProc("/proc/net/tcp6", procAddress(local, 16), procAddress(remote, 16))
}

func scanProc(path, local, remote string) (tcpSocket, error) {
	file, err := os.Open(path)
	if err != nil {
		return tcpSocket{}, err
	}
	defer file.Close()
	const state, uid, inode = 3, 7, 9 // columns
	for lines := bufio.NewScanner(file); lines.Scan(); {
		row := strings.Fields(lines.Text())
		if len(row) > inode && row[1] == local && row[2] == remote {
			owner, err := strconv.Atoi(row[uid])
			listening := row[state] == fmt.Sprintf("%02X", tcpListen)
			return tcpSocket{uid: owner, listening: listening, closed: row[inode] == "0"}, err
		}
	}
	return tcpSocket{}, errNoSocket
}

// procAddress writes an address of 4 or 16 bytes as /proc does: in 32-bit words of the host's byte order.
func procAddress(address netip.AddrPort, size int) string {
	var text strings.Builder
	bytes := address.Addr().As16()
	for word := range slices.Chunk(bytes[16-size:], 4) {
		fmt.Fprintf(&text, "%08X", binary.NativeEndian.Uint32(word))
	}
	return fmt.Sprintf("%s:%04X", text.String(), address.Port())
}
