package kernel

import (
	"sync"
	"time"

	"mofa/kernel/session"
)

// commitInterval is the least time between a journal's commits. Each one syncs the disk, and
// rewrites pages all over an index.
const commitInterval = 10 * time.Millisecond

// journal stores recordings as they arrive. Those that come soon after one commit share the next.
type journal struct {
	queue         chan []session.Recording
	closing, done chan struct{}

	mu  sync.Mutex
	err error
}

func startJournal(rec *recorder) *journal {
	j := &journal{queue: make(chan []session.Recording, 1024), closing: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(j.done)
		for recordings := range j.queue {
			for range len(j.queue) {
				recordings = append(recordings, <-j.queue...)
			}
			if err := rec.keep(recordings); err != nil {
				j.mu.Lock()
				j.err = err
				j.mu.Unlock()
			}
			select {
			case <-time.After(commitInterval):
			case <-j.closing:
			}
		}
	}()
	return j
}

// add queues recordings, and returns the error of an earlier commit.
func (j *journal) add(recordings []session.Recording) error {
	j.queue <- recordings
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}

func (j *journal) close() error {
	close(j.queue)
	close(j.closing)
	<-j.done
	return j.err
}
