package protocol

import (
	"net"
	"os"
	"testing"
)

var tcpTables = map[string]tcpTable{"netlink": findByNetlink, "proc": findInProc}

// connect returns both ends of a connection to a new listener.
func connect(t testing.TB, host string) (listener net.Listener, ours, theirs net.Conn) {
	listener, err := listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		t.Skipf("this machine cannot listen on %s: %v", host, err)
	}
	theirs = must(net.Dial("tcp", listener.Addr().String()))
	ours = must(listener.Accept())
	t.Cleanup(func() { _, _, _ = ours.Close(), theirs.Close(), listener.Close() })
	return listener, ours, theirs
}

func TestTheOwnerOfAPeerIsFoundOnlyWhileItIsOpen(t *testing.T) {
	for name, find := range tcpTables {
		for _, host := range []string{"127.0.0.1", "::1"} {
			t.Run(name+" "+host, func(t *testing.T) {
				listener, ours, theirs := connect(t, host)
				if ownerLookupFor(listener) == nil {
					t.Fatal("no table shows the listener")
				}
				if uid, err := find.owner(ours); err != nil || uid != os.Geteuid() {
					t.Errorf("got %d, %v", uid, err)
				}
				_ = theirs.Close()
				if uid, err := find.owner(ours); err == nil {
					t.Errorf("a closed socket belongs to %d", uid)
				}
			})
		}
	}
}

func BenchmarkOwner(b *testing.B) {
	for name, find := range tcpTables {
		b.Run(name, func(b *testing.B) {
			_, ours, _ := connect(b, "127.0.0.1")
			for b.Loop() {
				must(find.owner(ours))
			}
		})
	}
}
