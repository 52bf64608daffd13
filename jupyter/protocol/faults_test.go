package protocol

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
)

func greeting() []byte {
	g := make([]byte, greetingBytes)
	copy(g, "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL")
	return g
}

func longHead(flags byte, size uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{flags | flagLong}, size)
}

func command(body string) []byte { return append([]byte{flagCommand, byte(len(body))}, body...) }

func readyAs(socketType string) []byte {
	return command("\x05READY\x0bSocket-Type\x00\x00\x00" + string(rune(len(socketType))) + socketType)
}

func awaitClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("the connection stayed open")
	}
}

func TestBadStreamEndsOnlyItsConnection(t *testing.T) {
	k := startKernel(t, tcpInfo())
	open := slices.Concat(greeting(), readyAs("DEALER"))
	for name, stream := range map[string][]byte{
		"HTTP":                        []byte("GET / HTTP/1.1\r\n" + strings.Repeat("Header: value\r\n", 8)),
		"absurd length in handshake":  slices.Concat(greeting(), longHead(flagCommand, 1<<62)),
		"unknown socket type":         slices.Concat(greeting(), readyAs("OTHER")),
		"truncated metadata":          slices.Concat(greeting(), command("\x05READY\x0bSocket-Type\x00")),
		"absurd length":               slices.Concat(open, longHead(0, 1<<62)),
		"length that overflows":       slices.Concat(open, longHead(0, 1<<64-1)),
		"length just over the limit":  slices.Concat(open, []byte{flagMore, 1, 0}, longHead(0, MaxMessageBytes)),
		"absurd length for a command": slices.Concat(open, longHead(flagCommand, 1<<33)),
		"endless frames":              slices.Concat(open, slices.Repeat([]byte{flagMore, 0}, maxFrames+1)),
	} {
		t.Log(name)
		conn := dialPort(k.info, k.info.ShellPort)
		must(conn.Write(stream))
		awaitClosed(t, conn)
		_ = conn.Close()
		k.assertServing()
	}
}

func TestSilentPeerBlocksNobodyAndIsDropped(t *testing.T) {
	t.Parallel()
	k := startKernel(t, tcpInfo())
	var silent []net.Conn
	for _, port := range []int{k.info.ShellPort, k.info.ControlPort, k.info.IOPubPort, k.info.StdinPort} {
		silent = append(silent, dialPort(k.info, port))
	}
	k.assertServing()
	for _, conn := range silent {
		awaitClosed(t, conn)
		_ = conn.Close()
	}
}

func TestForgedAndReplayedMessagesAreIgnored(t *testing.T) {
	k := startKernel(t, tcpInfo())
	shell, other := k.shellSocket(), k.shellSocket()
	genuine := shell.codec.encode(nil, "genuine", "kernel_info_request", emptyObject, emptyObject)
	other.send(genuine)
	other.next()

	info := k.info
	info.Key = "another key"
	forged := must(newCodec(info)).encode(nil, "forged", "kernel_info_request", emptyObject, emptyObject)
	unsigned, altered := slices.Clone(genuine), slices.Clone(genuine)
	unsigned[1], altered[5] = nil, []byte(`{"a":1}`)
	shell.send(genuine, forged, unsigned, altered, genuine[:3], [][]byte{{}})
	if id, got := shell.request("kernel_info_request", `{}`), shell.next().parentID(); got != id {
		t.Fatalf("answered %q", got)
	}
	k.assertServing()
}

func TestSubscriberThatNeverReadsIsDropped(t *testing.T) {
	t.Parallel()
	k := startKernel(t, ipcInfo(t))
	stuck, received := k.subscriber(), 0
	reply, err := k.client().Execute(t.Context(), "flood 200", ExecuteOptions{OnOutput: func(*Message) { received++ }})
	if err != nil || reply.Status != "ok" || received != 200 {
		t.Fatalf("the healthy client got %d messages, %+v, %v", received, reply, err)
	}
	awaitClosed(t, stuck.conn)
}

func TestClientThatNeverReadsItsRepliesIsDropped(t *testing.T) {
	t.Parallel()
	k := startKernel(t, ipcInfo(t))
	stuck := k.shellSocket()
	large := `{"code":"` + strings.Repeat("x", 1<<20) + `"}`
	for range (highWaterBytes+maxOverflowBytes)>>20 + 8 {
		stuck.awaitBacklog(0, 0, nil)
		stuck.request("inspect_request", large)
	}
	k.assertServing()
	eventually(t, "the client is dropped", func() bool {
		k.shell.mu.Lock()
		defer k.shell.mu.Unlock()
		return len(k.shell.peers) == 0
	})
}

func TestOneHugeOutputDropsNobody(t *testing.T) {
	t.Parallel()
	code, got := strings.Repeat("x", highWaterBytes+maxOverflowBytes+1<<20), 0
	c := startKernel(t, ipcInfo(t)).client()
	_, err := c.Execute(t.Context(), code, ExecuteOptions{OnOutput: func(m *Message) { got = len(m.Content) }})
	if err != nil || got < len(code) {
		t.Fatalf("got %d bytes, %v", got, err)
	}
}

func TestPingIsAnsweredBetweenMessages(t *testing.T) {
	k := startKernel(t, tcpInfo())
	conn := dialPort(k.info, k.info.HeartbeatPort)
	defer conn.Close()
	ping := command("\x04PING\x00\x01ctx")
	must(conn.Write(slices.Concat(greeting(), readyAs(string(zmq4.Req)), ping, []byte{0, 1, 'x'})))
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	want, got := string(command("\x04PONGctx"))+"\x00\x01x", ""
	for buffer := make([]byte, 256); !strings.HasSuffix(got, want); {
		n, err := conn.Read(buffer)
		if err != nil {
			t.Fatalf("got %q, %v", got, err)
		}
		got += string(buffer[:n])
	}
}

func TestConnectionsPastTheLimitAreRefused(t *testing.T) {
	k := startKernel(t, ipcInfo(t))
	var last rawSocket
	for range maxConnections {
		last = k.shellSocket()
	}
	extra := dialPort(k.info, k.info.ShellPort)
	defer extra.Close()
	if greeted, _ := io.ReadAll(extra); len(greeted) > 0 {
		t.Fatal("one connection too many was greeted")
	}
	if id, got := last.request("kernel_info_request", `{}`), last.next().parentID(); got != id {
		t.Fatalf("answered %q", got)
	}
}
