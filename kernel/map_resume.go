package kernel

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"mofa/kernel/agent"
	"mofa/kernel/batch"
	"mofa/kernel/llm"
	"mofa/kernel/session"
	"mofa/kernel/spec"
)

// keptRow is a finished row as the store keeps it.
type keptRow struct {
	batch.Result
	// Requests are those that made the result, so that a later session can save them for replay.
	Requests []session.Match `json:"requests"`
}

func slotOf(task batch.Task) int { return task.Twin*MaxRepeat + task.Repeat }

// matchOf identifies a row by all that shapes its answer, so a changed job finds no old result.
func (m *mapping) matchOf(task batch.Task) session.Match {
	return session.Match{Request: llm.Hash(m.fingerprints[task.Model], task.Prompt), Slot: slotOf(task)}
}

func (m *mapping) rowRecording(task batch.Task, result batch.Result, requests []session.Recording) session.Recording {
	row := keptRow{Result: result}
	for _, request := range requests {
		row.Requests = append(row.Requests, request.Match)
	}
	return session.Recording{Match: m.matchOf(task), Answer: agent.Encode(row), Time: time.Now()}
}

// kept returns the result that an earlier run got for a task, or nil.
func (m *mapping) kept(task batch.Task) (*batch.Result, error) {
	if m.Fresh && task.Index < m.limit {
		return nil, nil
	}
	store, err := m.recorder.store()
	if err != nil {
		return nil, err
	}
	found, err := store.Recorded(m.recorder.key.Scope, m.matchOf(task))
	var row keptRow
	if found == nil || err != nil || json.Unmarshal(found.Answer, &row) != nil {
		return nil, err
	}
	row.Origin = batch.Kept
	if found.Session == m.recorder.key.Name && m.recorder.setting.File == "" {
		return &row.Result, nil
	}
	// The row becomes part of this session's recording too, at no cost.
	rec := m.recorder.inSlot(0)
	for _, match := range row.Requests {
		request, err := store.Recorded(rec.key.Scope, match)
		if err != nil {
			return nil, err
		}
		if request != nil {
			request.Replayed = true
			rec.add(*request)
		}
	}
	if found.Session == rec.key.Name {
		return &row.Result, rec.addToFile(rec.take())
	}
	return &row.Result, m.journal.add(append(rec.take(), *found))
}

// describe returns all that shapes the answers of an agent, and of those that it calls.
func (k *Kernel) describe(c *Caller, l *lead) ([]string, error) {
	d := l.definition
	if d == nil { // its code cannot be seen, so its results last only as long as it does
		return []string{c.id, fmt.Sprint(l.runner.Serial())}, nil
	}
	tools, err := k.toolsOf(c, d)
	if err != nil {
		return nil, err
	}
	request := llm.Request{System: l.system(), Tools: tools, Temperature: d.Temperature, MaxTokens: d.MaxTokens}
	parts := []string{d.Kind(), request.Hash(), fmt.Sprint(d.Tags)}
	if !d.IsTeam() {
		k.open(c, l)
		parts = append(parts, l.setup.Model, l.setup.BaseURL)
	}
	inner := slices.Concat(d.Members, d.Helpers)
	for _, name := range d.Tools {
		if k.tools.Get(name) == nil && k.agents.Get(name) != nil {
			inner = append(inner, spec.Ref{Name: name})
		}
	}
	for _, ref := range inner {
		member, err := k.lead(c, ref, nil)
		if err != nil {
			return nil, err
		}
		more, err := k.describe(c, member)
		if err != nil {
			return nil, err
		}
		parts = append(parts, member.runner.Agent().Name(), llm.Hash(more...))
	}
	return parts, nil
}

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
