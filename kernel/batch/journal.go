package batch

import (
	"cmp"
	"sync"
	"time"

	"mofa/kernel/replay"
	"mofa/kernel/run"
)

// commitInterval is the least time between a journal's commits. Each one syncs the disk, and
// rewrites pages all over an index.
const commitInterval = 10 * time.Millisecond

// journal stores runs as they arrive. Runs that arrive soon after a commit are batched into the next one.
type journal struct {
	queue         chan entry
	closing, done chan struct{}

	mu  sync.Mutex
	err error
}

// entry is a run to keep. One that is stored already still goes to the recording file.
type entry struct {
	record *run.Record
	stored bool
}

func startJournal(recorder *replay.Recorder) *journal {
	j := &journal{queue: make(chan entry, 1024), closing: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(j.done)
		for first := range j.queue {
			runs := map[bool][]*run.Record{first.stored: {first.record}}
			for range len(j.queue) {
				next := <-j.queue
				runs[next.stored] = append(runs[next.stored], next.record)
			}
			if err := cmp.Or(recorder.Keep(runs[false]...), recorder.AddToFile(runs[true]...)); err != nil {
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

// add queues a run, and returns the error of an earlier commit.
func (j *journal) add(record *run.Record, stored bool) error {
	j.queue <- entry{record, stored}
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
