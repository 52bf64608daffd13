package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"mofa/kernel/agent"
)

func hold(ctx context.Context, t testing.TB, q *agent.Queue) (context.Context, func()) {
	t.Helper()
	inside, leave, err := q.Join(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return inside, leave
}

func TestQueueServesInOrderAndSkipsThoseWhoLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q agent.Queue
		var got, want []int
		_, leave := hold(t.Context(), t, &q)
		impatient, cancel := context.WithCancel(t.Context())
		for n := range 3000 {
			ctx := impatient
			if n%7 != 0 {
				ctx, want = t.Context(), append(want, n)
			}
			go func() {
				if _, leave, err := q.Join(ctx); err == nil {
					got = append(got, n)
					leave()
				}
			}()
			synctest.Wait()
		}
		cancel()
		synctest.Wait()
		leave()
		synctest.Wait()
		if !slices.Equal(got, want) {
			t.Errorf("served %v", got)
		}
	})
}

func TestQueueRefusesTheWaitThatClosesACycle(t *testing.T) {
	for length, want := range map[int]error{1: agent.ErrReentered, 2: agent.ErrDeadlock, 5: agent.ErrDeadlock} {
		synctest.Test(t, func(t *testing.T) {
			queues, failures := make([]agent.Queue, length), make([]error, length)
			inside, leave := make([]context.Context, length), make([]func(), length)
			for i := range queues {
				inside[i], leave[i] = hold(t.Context(), t, &queues[i])
			}
			for i := range queues {
				go func() {
					defer leave[i]()
					nested, leaveNested := hold(inside[i], t, new(agent.Queue))
					defer leaveNested()
					_, leaveNext, err := queues[(i+1)%length].Join(nested)
					failures[i] = err
					if err == nil {
						leaveNext()
					}
				}()
				synctest.Wait()
			}
			if errors.Join(failures[:length-1]...) != nil || !errors.Is(failures[length-1], want) {
				t.Errorf("a cycle of %d gave %v", length, failures)
			}
		})
	}
}

func TestAnAbandonedWaitIsNoPartOfACycle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b agent.Queue
		inA, leaveA := hold(t.Context(), t, &a)
		inB, _ := hold(t.Context(), t, &b)
		stopped, cancel := context.WithCancel(inA)
		cancel()
		if _, _, err := b.Join(stopped); !agent.IsInterrupt(err) {
			t.Fatalf("got %v", err)
		}
		go func() {
			synctest.Wait()
			leaveA()
		}()
		hold(inB, t, &a)
	})
}

func BenchmarkQueue(b *testing.B) {
	for _, waiters := range []int{300, 3000, 30000} {
		b.Run(fmt.Sprint(waiters), func(b *testing.B) {
			for b.Loop() {
				var q agent.Queue
				_, leave := hold(b.Context(), b, &q)
				steps := make(chan bool)
				for range waiters {
					go func() {
						steps <- true
						_, leave := hold(b.Context(), b, &q)
						leave()
						steps <- true
					}()
					<-steps
				}
				leave()
				for range waiters {
					<-steps
				}
			}
		})
	}
}

// relay calls another agent, once that one is in a call too.
type relay struct {
	agent.Base
	to **agent.Runner
}

func (r *relay) Execute(ctx *agent.Context, in agent.Input) (agent.Output, error) {
	if in.Text() == "answer" {
		return agent.TextOutput("answered"), nil
	}
	time.Sleep(time.Second)
	return (*r.to).Run(ctx, agent.TextInput("answer"))
}

func TestAgentsThatCallEachOtherGetAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var a, b *agent.Runner
		a, _ = agent.NewRunner(t.Context(), &relay{agent.Base{AgentID: "a"}, &b})
		b, _ = agent.NewRunner(t.Context(), &relay{agent.Base{AgentID: "b"}, &a})
		failures := make(chan error)
		for _, runner := range []*agent.Runner{a, b} {
			go func() {
				_, err := runner.Run(t.Context(), agent.TextInput("relay"))
				failures <- err
			}()
		}
		if first, second := <-failures, <-failures; (first == nil) == (second == nil) {
			t.Errorf("got %v and %v, want one error", first, second)
		}
	})
}
