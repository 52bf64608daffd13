package protocol

import (
	"context"
	"errors"
	"io"
	"reflect"
	"strconv"
	"sync"
	"testing"
	"time"
)

func TestDialWaitsForTheKernel(t *testing.T) {
	info := ipcInfo(t)
	early, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	dialed := make(chan *Client)
	go func() { dialed <- must(Dial(t.Context(), info)) }()
	if _, err := Dial(early, info); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	k := startKernel(t, info)
	c := await(t, "Dial", dialed)
	k.shellSocket().request("shutdown_request", `{}`)
	await(t, "Serve to return", k.stopped)
	await(t, "Done", c.Done())
}

func TestConcurrentCellsGetTheirOwnOutput(t *testing.T) {
	k := startKernel(t, tcpInfo())
	clients := []*Client{k.client(), k.client()}
	var group sync.WaitGroup
	for i := range 100 {
		group.Go(func() {
			code, got := strconv.Itoa(i), ""
			options := ExecuteOptions{OnOutput: func(m *Message) { got += field(m, "text") }}
			_, err := clients[i%2].Execute(t.Context(), code, options)
			if err != nil || got != code {
				t.Errorf("cell %s gave %q, %v", code, got, err)
			}
		})
	}
	group.Wait()
}

func TestClientPositionsAreBytes(t *testing.T) {
	c := startKernel(t, tcpInfo()).client()
	got, err := c.Complete(t.Context(), "😀 éa rest", len("😀 éa"))
	want := Completion{Matches: []string{"ÉA"}, Start: len("😀 "), End: len("😀 éa")}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	data, found, err := c.Inspect(t.Context(), "😀é!", len("😀é"))
	if err != nil || !found || data["text/plain"] != "😀é" {
		t.Errorf("got %v, %t, %v", data, found, err)
	}
	var failure *Error
	if _, err := c.Complete(t.Context(), "panic", 0); !errors.As(err, &failure) {
		t.Errorf("got %v", err)
	}
}

func TestClientInput(t *testing.T) {
	k := startKernel(t, tcpInfo())
	c := k.client()
	run := func(onInput func(string, bool) (string, error)) (result string) {
		reply := must(c.Execute(t.Context(), "ask key", ExecuteOptions{
			OnInput: onInput, OnOutput: func(m *Message) { result = field(m, "text") },
		}))
		if reply.Error != nil {
			return reply.Error.Value
		}
		return result
	}
	for want, onInput := range map[string]func(string, bool) (string, error){
		"my key": func(prompt string, password bool) (string, error) {
			if !password {
				return "", errors.New("the prompt is not hidden")
			}
			return "my " + prompt, nil
		},
		io.EOF.Error(): func(string, bool) (string, error) { return "", ErrNoStdin },
		ErrInterrupted.Error(): func(string, bool) (string, error) {
			k.Interrupt()
			return "", ErrInterrupted
		},
		ErrNoStdin.Error(): nil,
	} {
		if got := run(onInput); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLostConnectionFailsCallsInFlight(t *testing.T) {
	k := startKernel(t, tcpInfo())
	c := k.client()
	_, err := c.Execute(t.Context(), "wait 1", ExecuteOptions{OnOutput: func(*Message) { k.shell.cancel() }})
	if !errors.Is(err, ErrDisconnected) {
		t.Fatalf("got %v", err)
	}
	await(t, "Done", c.Done())
	if _, err := c.Complete(t.Context(), "", 0); !errors.Is(err, ErrDisconnected) {
		t.Fatalf("got %v", err)
	}
}

func TestACellThatGetsNoReplyEnds(t *testing.T) {
	k := startKernel(t, tcpInfo())
	_, err := k.client().Execute(t.Context(), "wait 1", ExecuteOptions{OnOutput: func(*Message) {
		k.publisher.end(k.running.Load().request.Message)
	}})
	if !errors.Is(err, ErrNoReply) {
		t.Fatalf("got %v", err)
	}
}
