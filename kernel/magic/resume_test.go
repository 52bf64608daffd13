package magic_test

import (
	"os"
	"strings"
	"testing"

	"mofa/internal/fakellm"
	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/notebook"
)

const readEach = "%%map t.csv -T read_file --concurrency 1 --out o.csv --force"

func (u *user) writeFiles(content string) {
	u.write("t.csv", "f\na\nb\n")
	u.write("a", content)
	u.write("b", content)
}

func (u *user) mapFiles(flags string) shown {
	return u.try(&kernel.Cell{Cell: notebook.Cell{Source: readEach + flags + "\n" + `call read_file {"path":"{{f}}"}`}})
}

func TestAFinishedMapRunsItsToolsAgain(t *testing.T) {
	u := newUser(t)
	u.writeFiles("first")
	u.mapFiles("")
	u.asked(4)
	u.holds(u.mapFiles("").rest, "2 kept", "0 tokens spent")
	u.asked(0)
	u.writeFiles("second")
	u.mapFiles("")
	u.asked(2)
	u.equal(strings.Count(u.read("o.csv"), "Result: second"), 2)
}

func TestAnUnfinishedMapResumesOnlyInItsOwnFolderAndSession(t *testing.T) {
	u := newUser(t)
	home := u.c.Dir
	u.writeFiles("first")
	read := reply{Calls: []fakellm.Call{{Name: "read_file", Arguments: `{"path":"a"}`}}}
	u.Script(read, reply{Text: "Result: first"}, reply{Status: 401})
	u.holds(u.mapFiles("").err.Error(), "401")
	u.writeFiles("second")
	u.mapFiles(" --session other")
	u.holds(u.read("o.csv"), "!first")
	u.c.Dir = t.TempDir()
	u.writeFiles("third")
	u.mapFiles("")
	u.holds(u.read("o.csv"), "!first", "!second")
	u.c.Dir = home
	u.holds(u.restart("").mapFiles("").rest, "kept from an earlier run")
	u.holds(u.read("o.csv"), "a,Result: first", "b,Result: second")
}

func TestAHopelessRowDoesNotFreezeTheOthers(t *testing.T) {
	u := newUser(t)
	u.write("t.csv", "q\n\"call read_file {\"\"path\"\":\"\"a\"\"}\"\nstatus 400\n")
	const cell = readEach + "\n{{q}}"
	u.write("a", "first")
	u.fails(cell, agent.RuntimeError, "asks only for those.")
	u.write("a", "second")
	u.fails(cell, agent.RuntimeError, "but runs the tools of every row")
	u.holds(u.read("o.csv"), "first")
	u.fails(cell, agent.RuntimeError, "1 of 2 failed")
	u.holds(u.read("o.csv"), "second")
}

func TestAMapInMemoryLeavesNothingOnDisk(t *testing.T) {
	u := newUser(t)
	u.c.Store = kernel.InMemory("script")
	u.writeRows(2)
	u.run("%%map t.csv\n{{n}}", "%%map t.csv\n{{n}}")
	u.asked(2)
	u.equal(len(must(os.ReadDir(u.c.Env["MOFA_HOME"]))), 0)
}

func TestAStoppedFreshMapGoesOn(t *testing.T) {
	u := newUser(t)
	u.writeRows(4)
	const fresh = "%%map t.csv --fresh --concurrency 1"
	u.run("%%map t.csv\ncount {{n}}")
	u.fails(fresh+" --budget 1\ncount {{n}}", agent.RuntimeError, "budget")
	u.asked(5)
	u.holds(u.restart("").run(fresh+"\ncount {{n}}").rest, "1 kept")
	u.asked(3)
	u.run(fresh + "\ncount {{n}}")
	u.asked(4)
}

func TestAWorseRunLeavesAFinishedFileAlone(t *testing.T) {
	u := newUser(t)
	u.writeRows(2)
	u.run("%%map t.csv --out o.csv\nrow {{n}}")
	finished := u.read("o.csv")
	u.Script(reply{Status: 503}, reply{Status: 503})
	failed := u.fails("%%map t.csv --out o.csv --fresh\nrow {{n}}", agent.RuntimeError, "2 of 2 failed").rest
	u.holds(failed, "left as it is")
	stopped := u.fails("%%map t.csv --out o.csv --budget 1 --concurrency 1\nedited {{n}}",
		agent.RuntimeError, "budget").rest
	u.holds(stopped, "left as it is")
	u.equal(u.read("o.csv"), finished)
}

func TestIdenticalRequestsOfOneRowKeepTheirOwnAnswers(t *testing.T) {
	u := newUser(t)
	u.writeRows(1)
	u.run("%agent new a\n%agent new b\n%team both parallel a b")
	for range 2 {
		u.run("%%map t.csv --out o.csv\ncount {{n}}")
		u.holds(u.read("o.csv"), "\n\n1", "\n\n2")
	}
	u.asked(2)
}
