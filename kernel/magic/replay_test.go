package magic_test

import (
	"fmt"
	"os"
	"testing"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/env"
)

func TestReplayGivesTheNewestAnswerAndSaysSo(t *testing.T) {
	u := newUser(t)
	first := u.run("%ask count")
	u.equal(first.done.Replayed, false)
	again := u.run("%replay on", "%ask count")
	u.equal(fmt.Sprint(again.answer, again.done.Replayed), first.answer+"true")
	fresh := u.restart("").run("%replay on", "%ask count", "%ask --fresh count")
	u.equal(u.restart("").run("%replay on", "%ask count").answer, fresh.answer)
	u.asked(2)
	u.holds(u.run("%usage --all").rest, "total 2")
}

func TestAllThatShapesAReplyIsMatched(t *testing.T) {
	u := newUser(t)
	u.write("a.txt", "1")
	cells := []string{"hi", "-m other hi", "-s Hush hi", "--temperature 0 hi", "--max-tokens 9 hi", "-T calculator hi", "--schema a hi", "-a a.txt hi"}
	for _, want := range []int{len(cells), 0} {
		u.run("%replay on")
		for _, cell := range cells {
			u.run("%ask " + cell)
		}
		u.asked(want)
	}
	u.write("a.txt", "2")
	u.run("%ask -a a.txt hi")
	u.c.Tenant = "other"
	u.run("%ask hi")
	u.asked(2)
}

func TestToolsRunAgainSoChangedDataMisses(t *testing.T) {
	u := newUser(t)
	read := `%ask -T read_file call read_file {"path":"a.txt"}`
	u.write("a.txt", "1")
	u.run("%replay on", read, read)
	u.asked(2)
	u.write("a.txt", "2")
	s := u.run(read)
	u.holds(s.answer+s.rest, "Result: 2", "1 of the 2 answers")
	u.asked(1)
}

func TestALoopKeepsItsSeparateAnswers(t *testing.T) {
	u := newUser(t)
	u.c.Env = u.c.Env.With(env.Vars{"MOFA_REPLAY": "on"})
	u.c.Store = kernel.InMemory("script")
	var answers [2]string
	for round, want := range []int{3, 0} {
		u.restart("")
		for range 3 {
			answers[round] += must(u.k.Ask(t.Context(), &u.c, kernel.Prompt{Input: agent.TextInput("count")})).Text()
		}
		u.asked(want)
	}
	u.equal(answers[1], answers[0])
}

func TestAgentsInMemoryWriteNothing(t *testing.T) {
	u := newUser(t)
	u.c.Store = kernel.InMemory("script")
	u.run("one", "%ask aside", "two")
	u.sent("u:one u:two")
	u.equal(len(must(os.ReadDir(u.c.Env["MOFA_HOME"]))), 0)
	must(0, u.k.Release("script"))
	u.run("three")
	u.sent("u:three")
}

func TestAColleagueNeedsOnlyTheFile(t *testing.T) {
	u := newUser(t)
	u.write("t.csv", "q\ncount a\ncount b\n")
	cells := []string{"count", "%chat -T calculator " + sum, "%ask -m openai:x count", "%ask -m openai:x count", "%%map t.csv --into rows\n{{q}}", "%ask {{rows}}"}
	runAll := func(first string) (answers string) {
		u.restart("").run(first)
		for _, cell := range cells {
			answers += u.run(cell).answer
		}
		return answers
	}
	runAll("%help") // so that the rows of the next run are kept ones
	want := runAll("%help")
	u.run("%replay save answers.jsonl")
	u.holds(u.read("answers.jsonl"), "!127.0.0.1")

	u.c.Env = env.Vars{"MOFA_HOME": t.TempDir()}
	u.equal(runAll("%replay only answers.jsonl"), want)
	u.run("%replay save answers.jsonl")
	u.fails("something new", agent.LLMError, "no answer to this request")
	u.fails("%ask --fresh count", agent.ConfigError, "--fresh")
	u.fails("%replay only gone.jsonl", agent.IoError, "gone.jsonl")
	u.fails("%replay on t.csv", agent.IoError, "line 1")
}

func TestAFileCanBeRecordedAsOneGoes(t *testing.T) {
	u := newUser(t)
	want := u.run("%replay on r.jsonl", "count").answer
	recorded := u.read("r.jsonl")
	u.restart("").run("%replay on r.jsonl", "count")
	u.equal(u.read("r.jsonl"), recorded)
	u.c.Env = env.Vars{"MOFA_HOME": t.TempDir(), "MOFA_REPLAY": "only r.jsonl"}
	u.equal(u.restart("").run("count").answer, want)
}

func TestReplayForgetsACellThatIsGone(t *testing.T) {
	for name, drop := range map[string]func(*user){
		"deleted": func(u *user) { u.cell(id("S"), "%help", id("old")) },
		"edited":  func(u *user) { u.cell(id("old"), "%help") },
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			runAll := func() string { return u.cell(id("A"), "count").answer + u.cell(id("B"), "count on").answer }
			u.cell(id("old"), "count")
			drop(u)
			onScreen := runAll()
			u.asked(3)
			u.restart("").run("%replay on")
			u.equal(runAll(), onScreen)
			u.asked(0)
		})
	}
}

func TestAFailureIsNotReplayed(t *testing.T) {
	u := newUser(t)
	u.write("t.csv", "q\nsay fine\n")
	u.run("%replay on r.jsonl")
	u.Script(reply{Text: ""})
	u.fails("%ask say fine", agent.LLMError, "empty")
	u.Script(reply{Text: "fi", Finish: "length"})
	u.fails("%%map t.csv\n{{q}}", agent.RuntimeError, "incomplete")
	u.holds(u.run("%%map t.csv\n{{q}}").rest, "1 of 1 answered")
	u.holds(u.run("%usage").rest, "openai:m 3")
}

func TestAnAgentFileNeedsNoKeyForReplay(t *testing.T) {
	u := newUser(t)
	u.write("a.yml", "agent: {id: a}\nllm:\n  provider: openai\n  model: x\n  api_key: ${OPENAI_API_KEY}")
	want := u.run("%replay on r.jsonl\n%agent load a.yml", "count").answer
	u.c.Env = env.Vars{"MOFA_HOME": t.TempDir()}
	u.restart("").fails("%agent load a.yml", agent.ConfigError, "OPENAI_API_KEY")
	u.equal(u.run("%replay only r.jsonl\n%agent load a.yml", "count").answer, want)
}
