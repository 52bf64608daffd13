// Package proctest lets a test see a process start and end, without polling for its id.
package proctest

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Witness is a FIFO for a process to hold open, as `sleep 600 > PATH` does.
type Witness struct {
	Path           string
	opened, closed chan struct{}
}

// NewWitness makes a witness in a folder of the test's own.
func NewWitness(t *testing.T) *Witness {
	t.Helper()
	w := &Witness{filepath.Join(t.TempDir(), "witness"), make(chan struct{}), make(chan struct{})}
	if err := syscall.Mkfifo(w.Path, 0o600); err != nil {
		t.Fatal(err)
	}
	go func() {
		if file, err := os.Open(w.Path); err == nil {
			defer file.Close()
			close(w.opened)
			_, _ = io.Copy(io.Discard, file)
			close(w.closed)
		}
	}()
	return w
}

// Started waits until a process has opened the FIFO.
func (w *Witness) Started(t *testing.T) {
	t.Helper()
	await(t, w.opened, "the process did not start")
}

// Ended waits until every process that opened the FIFO has ended.
func (w *Witness) Ended(t *testing.T) {
	t.Helper()
	await(t, w.closed, "the process is still running")
}

func await(t *testing.T, event <-chan struct{}, complaint string) {
	t.Helper()
	select {
	case <-event:
	case <-time.After(time.Minute):
		t.Fatal(complaint)
	}
}
