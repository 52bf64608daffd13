package magic_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mofa/kernel"
	"mofa/kernel/agent"
	"mofa/kernel/notebook"
)

// id stands for the random id that JupyterLab gives a cell.
func id(name string) string { return name + strings.Repeat("-", 36) }

// save writes a notebook with these cells.
func (u *user) save(file string, cells ...string) {
	saved := []any{}
	for _, name := range cells {
		saved = append(saved, agent.Map{"cell_type": "code", "id": id(name), "source": []string{name}})
	}
	u.write(file, string(agent.Encode(agent.Map{"cells": saved})))
	now := time.Now() // finer than the file system's own clock
	must(0, os.Chtimes(u.path(file), now, now))
}

// runAll runs cells whose source is their name.
func (u *user) runAll(cells ...string) {
	u.Helper()
	for _, name := range cells {
		u.cell(id(name), name)
	}
}

func TestACellSeesTheCellsAboveIt(t *testing.T) {
	u := newUser(t)
	u.runAll("A", "B")
	u.holds(u.cell(id("A"), "A2").rest, "old text of this cell shaped 1 later turn")
	u.sent("u:A2")
	u.holds(u.cell(id("A"), "A2").rest, "!old text")
	u.runAll("C")
	u.sent("u:A2 u:B u:C")
	u.cell(id("D"), "D", id("B"))
	u.sent("u:A2 u:C u:D")
	u.cell(id("C"), "%help")
	u.holds(u.cell(id("E"), "%session context").rest, "A2", "!said: C")
	u.holds(u.run("%session show --all").rest, "hidden (replaced)", "hidden (deleted)", "said: C")
}

func TestARestoredCellOutlastsRepeatedReportsOfItsDeletion(t *testing.T) {
	u := newUser(t)
	u.runAll("A", "B")
	for _, name := range []string{"A", "B", "C"} {
		u.cell(id(name), name, id("B"))
	}
	u.sent("u:A u:B u:C")
}

func TestSavingOrdersTheCells(t *testing.T) {
	u := newUser(t).restart("n.ipynb")
	u.runAll("A", "B", "C", "X")
	u.save("n.ipynb", "C", "X", "A", "D")
	u.runAll("X")
	u.sent("u:C u:X")
	u.runAll("D")
	u.sent("u:C u:X u:A u:D")
	u.save("n.ipynb", "B", "C", "X", "A", "D") // the deletion of B is undone
	u.cell(id("E"), "%help")
	name := u.c.Session()
	u.restart("").run("%chat --session " + name + " outside")
	u.sent("u:B u:C u:X u:A u:D u:outside")
}

func TestANotebookIsKnownByItsCells(t *testing.T) {
	for _, setUp := range []string{"%help", "%session new named", "%session use named", "%session new"} {
		t.Run(setUp, func(t *testing.T) {
			u := newUser(t).restart("n.ipynb")
			u.cell(id("S"), setUp)
			u.runAll("A", "B")
			u.save("n.ipynb", "S", "A", "B")
			original := u.c.Session()

			u.restart("n.ipynb").cell(id("S"), setUp)
			u.runAll("A")
			u.sent("u:A")
			u.runAll("B", "unsaved")
			u.sent("u:A u:B u:unsaved")

			u.restart("n.ipynb").runAll("C")
			u.sent("u:A u:B u:C")
			u.save("n.ipynb", "S", "A", "B", "C")

			must(0, os.Rename(u.path("n.ipynb"), u.path("renamed.ipynb")))
			u.save("n.ipynb", "N")
			u.restart("n.ipynb").runAll("N")
			u.sent("u:N")
			u.restart("renamed.ipynb").cell(id("S"), setUp)
			u.runAll("D")
			u.sent("u:A u:B u:C u:D")
			u.equal(u.c.Session(), original)
			u.save("renamed.ipynb", "S", "A", "B", "C", "D")

			u.save("copy.ipynb", "S", "A", "B", "C", "D")
			for range 2 {
				u.restart("copy.ipynb").cell(id("S"), setUp)
				u.cell(id("B"), "B2")
				u.runAll("C")
				u.sent("u:A u:B2 u:C")
			}
			u.restart("renamed.ipynb").runAll("E")
			u.sent("u:A u:B u:C u:D u:E")
		})
	}
}

func TestARunningNotebookCanBeRenamed(t *testing.T) {
	u := newUser(t)
	u.save("Untitled.ipynb")
	u.restart("Untitled.ipynb").runAll("A", "B")
	must(0, os.Rename(u.path("Untitled.ipynb"), u.path("work.ipynb")))
	u.save("Untitled.ipynb", "other")
	u.save("work.ipynb", "B", "A")
	u.runAll("C")
	u.sent("u:B u:A u:C")
}

func TestTurnsFromElsewhereAreLeftAlone(t *testing.T) {
	u := newUser(t)
	u.run("%session use s", "script")
	u.restart("n.ipynb").cell(id("S"), "%session use s")
	u.runAll("A")
	u.cell(id("B"), "B", id("A"))
	u.sent("u:script u:B")
}

func TestASecondRunAllGoesAsTheFirst(t *testing.T) {
	u := newUser(t)
	cells := []string{
		"%replay on", "count", "%session new other\n%agent new x -s Hush", "count 2", "%session fork f", "%ask count",
		"count 3",
	}
	var answers [2]string
	for round, want := range []int{4, 0} {
		for _, source := range cells {
			answers[round] += u.cell(id(source), source).answer
		}
		u.asked(want)
	}
	u.equal(answers[1], answers[0])
}

func TestASummaryLastsOnlyAsLongAsItsTurns(t *testing.T) {
	u := newUser(t)
	u.runAll("A", "B", "C")
	u.cell(id("K"), "%session compact --keep 1")
	u.holds(u.cell(id("L"), "%session compact --keep 1").rest, "nothing to compact")
	u.runAll("D")
	u.sent("u:Summarise our conversation so far. u:C u:D")
	u.cell(id("D"), "D", id("A"))
	u.sent("u:B u:C u:D")
	u.cell(id("K"), "%session compact --keep 1")
	u.cell(id("B"), "B2")
	u.runAll("D")
	u.sent("u:B2 u:C u:D")
}

func TestStartingOverHidesTheCellsAbove(t *testing.T) {
	u := newUser(t)
	for range 2 {
		u.cell(id("S"), "%session use s")
		u.runAll("A", "B")
		u.sent("u:A u:B")
		u.holds(u.cell(id("N"), "%session new s").rest, "hides 2 turns")
		u.runAll("C", "D")
		u.sent("u:C u:D")
	}
}

func TestFlagsLastOneCellOnTheNextDayToo(t *testing.T) {
	u := newUser(t)
	u.save("n.ipynb", "S", "A", "B")
	u.restart("n.ipynb").cell(id("S"), "%agent set -m usual")
	u.cell(id("A"), "%chat -m dear -s Shout A")
	u.restart("n.ipynb").runAll("B")
	u.equal(u.sent("u:A u:B").Body.Model, "usual")
}

func TestChatsOfOneCellRunSideBySide(t *testing.T) {
	u := newUser(t).restart("n.ipynb")
	u.c.Cell = &kernel.Cell{Cell: notebook.Cell{ID: id("A")}}
	var chats sync.WaitGroup
	for i := range 50 {
		chats.Go(func() {
			must(0, u.k.RunCell(&u.c, func() error {
				prompt := kernel.Prompt{Session: fmt.Sprint(u.c.Session(), i), Input: agent.TextInput("hi")}
				_, err := u.k.Chat(t.Context(), &u.c, prompt)
				return err
			}))
		})
	}
	chats.Wait()
	u.asked(50)
}

func TestRandomEditsKeepTheRule(t *testing.T) {
	for seed := range uint64(15) {
		u, r := newUser(t), rand.New(rand.NewPCG(seed, 0))
		u.save("n.ipynb")
		u.restart("n.ipynb")
		var page, deleted, log []string
		said := map[string]string{}
		saved := true
		for step := range 40 {
			at := r.IntN(len(page) + 1)
			switch op := r.IntN(9); {
			case op < 2 || len(page) == 0:
				page, saved = slices.Insert(page, at, fmt.Sprint("c", step)), false
			case at == len(page):
			case op == 2:
				deleted = append(deleted, id(page[at]))
				page = slices.Delete(page, at, at+1)
			case op == 3:
				page[0], page[at], saved = page[at], page[0], false
			case op == 4:
				u.save("n.ipynb", page...)
				u.restart("n.ipynb")
				saved = true
				log = append(log, "restart")
			default:
				if !saved {
					u.save("n.ipynb", page...)
					saved = true
				}
				said[page[at]] = fmt.Sprint("u:p", step)
				u.cell(id(page[at]), fmt.Sprint("p", step), deleted...)
				deleted = nil
				var want []string
				for _, cell := range page[:at+1] {
					if said[cell] != "" {
						want = append(want, said[cell])
					}
				}
				log = append(log, fmt.Sprint(page, at))
				if got := u.requests()[0].String(); got != strings.Join(want, " ") {
					t.Fatalf("seed %d sent %s, want %s, after %s", seed, got, want, log)
				}
			}
		}
	}
}

func TestAnAgentsSettingsHoldForTheCellsBelow(t *testing.T) {
	u := newUser(t)
	cells := []string{"%replay on", "count", "%tool add calculator", "count 2", "%agent set -s Hush", "count 3"}
	for _, want := range []int{3, 0} {
		for _, source := range cells {
			u.cell(id(source), source)
		}
		u.asked(want)
	}
	u.cell(id(cells[0]), "%agent set -m other")
	u.cell(id(cells[2]), "%tool add datetime shell")
	u.cell(id(cells[5]), "last")
	last := u.sent("s:Hush u:count u:count 2 u:last").Body
	u.equal(last.Model, "other")
	u.equal(len(last.Tools), 2)

	u.cell(id("new"), "%ask after a deletion", id(cells[4]))
	u.sent("s:Hush u:after a deletion")
	u.run("%agent set -s Outside")
	u.cell(id(cells[1]), "first")
	u.sent("s:Outside u:first")
}

func TestANewSetUpCellHoldsForTheCellThatRunsAgain(t *testing.T) {
	for _, setUp := range []string{"%agent set -s Hush", "%agent new x -s Hush"} {
		u := newUser(t).restart("n.ipynb")
		u.runAll("A", "B")
		u.cell(id("S"), setUp)
		u.runAll("A", "B")
		u.sent("s:Hush u:A u:B")
		u.save("n.ipynb", "A", "S", "B")
		u.runAll("A")
		u.sent("u:A")
		u.runAll("B")
		u.sent("s:Hush u:A u:B")
	}
}

func TestDeletingADefinitionKeepsTheSettingsBelowIt(t *testing.T) {
	u := newUser(t)
	u.cell(id("A"), "%agent new x")
	u.cell(id("B"), "%agent set -m local-one")
	u.cell(id("A"), "%agent new x -s Hush")
	u.cell(id("C"), "hi", id("A"))
	u.equal(u.sent("s:Hush u:hi").Body.Model, "local-one")
}
