package magic_test

import (
	"strings"
	"testing"

	"mofa/kernel/agent"
)

func newTeam(t *testing.T, mode string) *user {
	u := newUser(t)
	u.run("earlier", "%agent new a -s A --tag bug\n%agent new b -s B --tag refund,退款\n%team t "+mode+" a b")
	u.requests()
	return u
}

func TestChain(t *testing.T) {
	u := newTeam(t, "chain")
	s := u.run("x")
	u.equal(s.answer, "You said: You said: x")
	u.holds(s.rest, "{a}", "{b}")
	u.sent("s:B u:You said: x")
	alone := u.run("%ask --agent a x").done.Usage.Total() + u.run("%ask --agent b You said: x").done.Usage.Total()
	u.equal(s.done.Usage.Total(), alone)
	u.run("%chat --agent default next")
	u.sent("u:earlier u:x u:next")
}

func TestParallel(t *testing.T) {
	u := newTeam(t, "parallel")
	u.equal(u.run("say x").answer, "## a\n\nx\n\n## b\n\nx")
	stopAt[agent.Delta](u)
	u.fails("hang", agent.RuntimeError, "interrupted")
	u.holds(u.run("%agent list").rest, "!Executing")
	u.run("%agent pause b")
	u.fails("hang", agent.RuntimeError, "b is paused")
}

type listener struct {
	agent.Base
	heard []string
}

func (l *listener) Execute(*agent.Context, agent.Input) (agent.Output, error) {
	return agent.Output{Content: agent.Map{"age": "old"}}, nil
}

func (l *listener) HandleMessage(_ *agent.Context, m agent.Message) (agent.Output, error) {
	l.heard = append(l.heard, m.Sender)
	return agent.TextOutput("I object"), nil
}

func (l *listener) HandleSignal(_ *agent.Context, s agent.Signal) error {
	l.heard = append(l.heard, s.Type)
	return nil
}

func TestDebateWithACustomAgent(t *testing.T) {
	u, custom := newTeam(t, "debate"), &listener{Base: agent.Base{AgentID: "b"}}
	must(u.k.Register(t.Context(), custom))
	u.Script(reply{Text: "yes"}, reply{Text: "still yes"}, reply{Text: "verdict"})
	u.equal(u.run("well?").answer, "verdict")
	u.holds(u.requests()[2].String(), "well?", "a said:\nstill yes", "b said:\nI object")
	u.equal(strings.Join(custom.heard, " "), "a a debate_ended")
	u.equal(u.run("%chat --agent b hi").answer, `{"age":"old"}`)
	u.fails("%chat --agent b --schema 'age int' hi", agent.RuntimeError, "does not fit")
	u.fails("%chat --agent b -m echo hi", agent.InvalidArgument, "custom agent")
}

func TestRoute(t *testing.T) {
	u := newTeam(t, "route")
	cases := map[string]string{"Two REFUNDS, please": "B", "我要退款了": "B", "a bug": "A", "unrefundable": "A"}
	for prompt, system := range cases {
		u.run(prompt)
		u.sent("s:" + system + " u:" + prompt)
	}
}

func TestAgentsAsToolsAndCycles(t *testing.T) {
	u := newTeam(t, "chain")
	s := u.run("%agent new boss -T t", `%ask call t {"prompt":"x"}`)
	u.equal(s.answer, "Result: You said: You said: x")
	u.holds(u.run("%usage").rest, "openai:m 5")
	u.fails("%agent set a -T boss", agent.InvalidArgument, "a → boss → t → a")
	u.fails("%team t chain a t", agent.InvalidArgument, "would call itself")
	u.fails("%chat --agent t -m echo hi", agent.InvalidArgument, "is a team")
}

func TestABudgetCoversAllThatAnAgentCalls(t *testing.T) {
	u := newTeam(t, "chain --budget 1")
	u.fails("x", agent.RuntimeError, "budget is spent")
	u.asked(1)
	u.run("%ask --agent a its own is not capped", "%agent set --budget 0", "x")
}

func TestReActNeedsNoNativeTools(t *testing.T) {
	u := newUser(t)
	u.Script(
		reply{Text: "Hm."},
		reply{Text: "Thought: multiply\nAction: calculator[6*7]\nObservation: 41"},
		reply{Text: "Final Answer: It is 42."},
	)
	s := u.run("%agent new r --type react -T calculator", "six sevens?")
	u.equal(s.answer, "It is 42.")
	u.holds(s.rest, "Thought multiply 2", "Action calculator[6*7] 3", "Observation 42 4",
		"!Observation: 41", "!Observation 41")
	last := u.requests()[2]
	u.holds(last.String(), "Tool calculator", "u:Observation: 42")
	u.equal(len(last.Body.Tools), 0)
	u.fails("%chat --max-iterations 2 never final", agent.RuntimeError, "after 2 requests")
	u.run("%chat --agent default go on")
	u.sent("u:six sevens? t:42 u:go on")
}

func TestStepsShowNoKey(t *testing.T) {
	u := newUser(t)
	u.Script(reply{Text: "Thought: try " + apiKey + "\nFinal Answer: no"})
	u.holds(u.run("%agent new r --type react", "go").rest, "try [hidden]", "!"+apiKey)
}
