package magic_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mofa/internal/fakellm"
	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/notebook"
	"mofa/kernel/run"
	"mofa/kernel/trace"
)

func (u *user) trace(flags string) (t trace.Run) {
	u.Helper()
	must(0, json.Unmarshal([]byte(u.run("%trace --json "+flags).answer), &t))
	return t
}

// outline writes each step as its kind and name, then any status but done, then its children in brackets.
func outline(t trace.Run, parent int) string {
	var parts []string
	for _, s := range t.Steps {
		if s.Parent == nil && parent == 0 || s.Parent != nil && *s.Parent == parent {
			part := string(s.Kind) + " " + s.Name
			if s.Status != run.Done {
				part += " " + string(s.Status)
			}
			if below := outline(t, s.ID); below != "" {
				part += " [" + below + "]"
			}
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, ", ")
}

func TestATraceHasEveryStepOfANestedTeam(t *testing.T) {
	u := newUser(t)
	u.c.Env["MOFA_RETRIES"] = "1"
	u.run("%session use s", "%agent new expert -T calculator", "%agent new boss -T expert", "%agent new editor")
	u.run("%team inner chain boss editor", "%team outer chain inner editor")
	u.Script(
		reply{Status: 429, Headers: map[string]string{"Retry-After-Ms": "1"}},
		reply{Calls: []fakellm.Call{{Name: "expert", Arguments: `{"prompt": "sum"}`}}},
		reply{Calls: []fakellm.Call{{Name: "calculator", Arguments: `{"expression": "6*7"}`}}},
	)
	done := u.run("go").done

	got := u.restart("").trace("--session s")
	const m = "model openai:m"
	u.equal(outline(got, 0), "agent outer [agent inner [agent boss ["+m+" [retry openai:m failed], "+
		"tool expert [agent expert ["+m+", tool calculator, "+m+"]], "+m+"], "+
		"agent editor ["+m+"]], agent editor ["+m+"]]")
	u.equal(got.Steps[0].Usage, done.Usage)
	u.holds(u.run("%usage --all --json").answer, fmt.Sprint(done.Usage.Prompt))
}

func TestATraceHasTheMessagesThatWereSent(t *testing.T) {
	u := newUser(t)
	u.run("%agent set -s Brief -T calculator --reasoning low")
	u.cell("a", "say one")
	u.cell("b", `call calculator {"expression": "6*7"}`)
	sent := u.requests()[2].String()
	u.cell("a", "say changed")

	var step struct {
		Input struct {
			System   string
			Settings map[string]any
			Messages []struct{ Role, Content string }
		}
	}
	must(0, json.Unmarshal([]byte(u.run("%trace 2 --step 4 --json").answer), &step))
	traced := "s:" + step.Input.System
	for _, m := range step.Input.Messages {
		if m.Role != "assistant" {
			traced += " " + m.Role[:1] + ":" + m.Content
		}
	}
	u.equal(traced, sent)
	u.equal(step.Input.Settings["reasoning"], "low")
	u.holds(u.run("%trace 2 --step 4").rest, "Brief", "say one", "42", "!changed")
	u.fails("%trace 2 --step 5", agent.InvalidArgument, "run 2 has 4 steps")
	u.fails("%trace 9", agent.SessionError, "no run 9")
}

func TestFailedStoppedAndReplayedRunsAreTraced(t *testing.T) {
	u := newUser(t)
	u.holds(u.run("%trace").rest, "no run yet")
	u.fails("status 400", agent.LLMError, "400")
	u.equal(outline(u.trace(""), 0), "agent default failed [model openai:m failed]")

	stopAt[agent.Delta](u)
	u.try(&kernel.Cell{Cell: notebook.Cell{Source: "hang"}})
	u.equal(outline(u.trace(""), 0), "agent default interrupted [model openai:m interrupted]")

	u.run("%replay on", "%ask count", "%ask count")
	u.equal(u.trace("").Steps[1].Replayed, true)
	u.equal(u.trace("3").Steps[1].Replayed, false)
	u.holds(u.run("%trace --list --json").answer, `"run":4`, "failed", "interrupted")

	u.run("%session use other", "hi", "%session clear")
	u.fails("%trace 1", agent.SessionError, "no run 1")
}

// storeSize closes the kernel, and returns the bytes in its store.
func (u *user) storeSize() int {
	u.k.Close()
	return int(must(os.Stat(filepath.Join(u.c.Env["MOFA_HOME"], "mofa.db"))).Size())
}

// growsLinearly checks that the second half of some work adds about as much to the store as the first.
// If the store grew with the square, it would add three times as much.
func growsLinearly(t *testing.T, size int, work func(u *user, size int)) {
	var bytes [3]int
	for i := range bytes {
		u := newUser(t)
		u.Quiet = true
		work(u, max(1, i*size/2))
		bytes[i] = u.storeSize()
	}
	t.Logf("the store has %d bytes at 1, half and all of %d", bytes, size)
	if first, second := bytes[1]-bytes[0], bytes[2]-bytes[1]; second > first*3/2 {
		t.Errorf("the first half added %d bytes, and the second %d", first, second)
	}
}

func TestTheStoreGrowsLinearlyWithASession(t *testing.T) {
	growsLinearly(t, 500, func(u *user, turns int) {
		for i := range turns {
			u.run(fmt.Sprint(i, strings.Repeat(" loaf", 40)))
		}
	})
}

func TestTheStoreGrowsLinearlyWithToolCalls(t *testing.T) {
	for _, agents := range []string{"%agent use worker", "%team crew chain worker worker"} {
		growsLinearly(t, 200, func(u *user, calls int) {
			for i := range calls {
				arguments := map[string]string{"expression": fmt.Sprint(i, strings.Repeat(" + 1", 40))}
				u.Script(reply{Calls: []fakellm.Call{{Name: "calculator", Arguments: arguments}}})
			}
			u.run("%agent new worker -T calculator --max-iterations 300", agents, "go")
		})
	}
}

func TestRunningACellAgainStoresItsAttachmentOnce(t *testing.T) {
	const size = 1 << 20
	for name, start := range map[string]string{"a.png": "\x89PNG\r\n\x1a\n", "a.txt": "text"} {
		u := newUser(t)
		u.Quiet = true
		u.write(name, start+strings.Repeat("x", size))
		for range 40 {
			u.Script(reply{Text: "seen"})
			u.cell("c", "%chat --attach "+name+" Look.")
		}
		if got := u.storeSize(); got > size*3/2 {
			t.Errorf("with %s, the store has %d bytes", name, got)
		}
	}
}

func TestATraceHasTheFillerForAnUnansweredPrompt(t *testing.T) {
	u := newUser(t)
	u.write("s.jsonl", `{"key":"s"}`+"\n"+`{"role":"user","content":"unanswered"}`)
	u.run("%session import s.jsonl", "%session use s", "next \x1b[31m")
	u.holds(string(u.Requests()[0].Body), "[No reply was given.]")
	u.holds(u.run("%trace --step 2").rest, "[No reply was given.]", "next \ufffd[31m")
}

func TestAFallbacksTraceHasEachAttemptInItsPlace(t *testing.T) {
	u := newUser(t).withEveryProvider()
	u.c.Env["MOFA_RETRIES"] = "1"
	busy := reply{Status: 503, Headers: map[string]string{"Retry-After-Ms": "1"}}
	u.Script(busy, busy)
	u.run("%chat --fallback anthropic:m --header 'X-Gate: 1' hi")
	got := u.trace("")
	u.equal(outline(got, 0), "agent default [model anthropic:m [retry openai:m failed, retry openai:m failed]]")
	u.equal(got.Steps[3].Started.After(got.Steps[2].Started), true)
	u.holds(fmt.Sprint(got.Steps[1].Input), "!X-Gate")
	u.holds(u.run("%trace").rest, "fallback: You said")
}
