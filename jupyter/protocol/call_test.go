package protocol

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
)

func TestCallsBypassTheCellQueueAndIOPub(t *testing.T) {
	k := startKernel(t, tcpInfo())
	iopub, shell := k.subscriber(), k.shellSocket()
	shell.request("execute_request", `{"code":"wait 1"}`)
	iopub.nextOfType("stream")
	id := shell.request(callRequest, `{"n":1}`)
	if got := shell.next(); got.Type != callReply || got.parentID() != id || string(got.Content) != `{"n":1}` {
		t.Fatalf("got %s %s", got.Type, got.Content)
	}
	k.Interrupt()
	if got := iopub.next(); got.Type != "error" {
		t.Fatalf("the call published %s %s", got.Type, got.Content)
	}
}

// serveCalls runs a CallServer, and returns a way to connect to it.
func serveCalls(t *testing.T, onCall func(context.Context, *Call)) (connect func() rawSocket) {
	info, stopped := ipcInfo(t), make(chan error)
	server := must(ListenCalls(info))
	go func() { stopped <- server.Serve(t.Context(), echo{onCall: onCall}) }()
	t.Cleanup(func() {
		if err := await(t, "Serve to return", stopped); err != nil {
			t.Error(err)
		}
	})
	return func() rawSocket { return dialRaw(t, info, info.ShellPort, zmq4.Dealer, "same") }
}

func TestCallsArriveInOrderAndEndWithTheirPeer(t *testing.T) {
	const n = 500
	calls := make(chan *Call, n)
	connect := serveCalls(t, func(_ context.Context, call *Call) { calls <- call })
	first, second := connect(), connect()
	for i := range n {
		first.request(callRequest, strconv.Itoa(i))
	}
	var call *Call
	for i := range n {
		call = await(t, "a call", calls)
		if string(call.Content) != strconv.Itoa(i) {
			t.Fatalf("call %d is %s", i, call.Content)
		}
	}
	second.request(callRequest, `{}`)
	other := await(t, "a call", calls)
	if other.Peer == call.Peer {
		t.Fatal("two connections share a Peer")
	}
	for _, content := range []string{`{"piece":1}`, `{"piece":2}`} {
		if err := call.Reply([]byte(content)); err != nil || string(first.next().Content) != content {
			t.Fatalf("lost %s: %v", content, err)
		}
	}
	first.cancel(nil)
	await(t, "the peer's context to end", call.Peer.Context().Done())
	if err := call.Reply(emptyObject); !errors.Is(err, ErrDisconnected) || other.Peer.Context().Err() != nil {
		t.Fatalf("got %v, and %v for the other peer", err, other.Peer.Context().Err())
	}
}

func TestPanicInACallIsAnswered(t *testing.T) {
	caller := serveCalls(t, func(context.Context, *Call) { panic("boom") })()
	for range 2 {
		id, got := caller.request(callRequest, `{}`), caller.next()
		if got.parentID() != id || field(got, "status") != "error" {
			t.Fatalf("got %s", got.Content)
		}
	}
}

func TestReplyWaitsForASlowCaller(t *testing.T) {
	t.Parallel()
	const pieces, enough = 64, highWaterBytes >> 20
	piece := []byte(`{"text":"` + strings.Repeat("x", 1<<20) + `"}`)
	var sent atomic.Int64
	ended := make(chan error, 1)
	caller := serveCalls(t, func(_ context.Context, call *Call) {
		go func() {
			var err error
			for ; err == nil && sent.Load() < pieces; sent.Add(1) {
				err = call.Reply(piece)
			}
			ended <- err
		}()
	})()
	caller.request(callRequest, `{}`)
	eventually(t, "the queue is full", func() bool { return sent.Load() >= enough })
	time.Sleep(subscriberPatience + time.Second) // A subscriber would be dropped for this.
	if n := sent.Load(); n > enough+2 {
		t.Fatalf("%d MiB were queued", n)
	}
	for range 2 * enough {
		if got := caller.next(); len(got.Content) != len(piece) {
			t.Fatalf("got %d bytes", len(got.Content))
		}
	}
	caller.cancel(nil)
	if err := await(t, "Reply to return", ended); !errors.Is(err, ErrDisconnected) {
		t.Fatalf("got %v", err)
	}
}
