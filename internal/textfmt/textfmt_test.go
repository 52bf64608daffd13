package textfmt

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"mofa/kernel/agent"
)

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"a\tb\n中":                           "a\tb\n中",
		"\x1b[1;31mred\x1b[0m":              "red",
		"a\x1b]52;c;AAAA\ab":                "ab",
		"\x1b]8;;x\x1b\\link":               "link",
		"a\x1b]never ended\nb":              "a\nb",
		"a\x1b(Bb\x1bcc":                    "abc",
		"a\r\n\b\x00\x7f\u009b\u0085b\xff.": "a\nb\ufffd.",
	} {
		if got := Clean(text); got != want {
			t.Errorf("Clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestCleanerIgnoresSplitsAndLeavesNoControl(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{
		"\x1b", "[", "]", "P", "\\", "\a", "1;", "m", "\n", "\r", "\xc2", "\x9b", "\xe4", "中", "😀", "a", " ",
	}
	for range 20000 {
		var text, got string
		for range random.IntN(12) {
			text += parts[random.IntN(len(parts))]
		}
		var cleaner Cleaner
		for rest := text; rest != ""; {
			n := 1 + random.IntN(len(rest))
			got, rest = got+cleaner.Next(rest[:n]), rest[n:]
		}
		if got != Clean(text) || !utf8.ValidString(got) || strings.ContainsFunc(got, isControl) {
			t.Fatalf("%q gave %q in pieces, and %q whole", text, got, Clean(text))
		}
	}
}

func TestWording(t *testing.T) {
	usage := agent.Usage{Prompt: 1200, Completion: 34, Cached: 1000}
	deep := strings.Repeat("[", 100) + strings.Repeat("]", 100)
	for _, c := range [][2]string{
		{Footer(agent.Done{Agent: "default", Model: "echo", Usage: usage, Duration: 1500 * time.Millisecond, Turns: 1}),
			"echo · 1,234 tokens (1,200 in, 34 out, 1,000 cached) · 1.5 s · 1 turn in context"},
		{Footer(agent.Done{Agent: "team", Turns: -1, Replayed: true}), "replayed · team · <1 ms"},
		{Progress(agent.Progress{Done: 5, Failed: 1, Total: 2000, Tokens: 9, PerSecond: 0.5, Left: 3990 * time.Second}),
			"5/2,000 · 1 failed · 30.0/min · 9 tokens · 1 h 6 min left"},
		{Expose("ls \x1b];rm x\a\u202e"), "ls \ufffd];rm x\ufffd\ufffd"},
		{Number(-123456), "-123,456"},
		{Brief("中文\n中文", 6), "中文 …"},
		{Call([]byte(`{"b":"x\ny","a":[1],"c":null}`), 40), "b: x y, a: [1], c: null"},
		{Call([]byte(`{"cut`), 40), `{"cut`},
		{Outcome(agent.ToolUse{Error: "no"}, 40), "failed: no"},
		{JSON([]byte(`{"a":"[\""}`)), "{\n  \"a\": \"[\\\"\"\n}"},
		{JSON([]byte(deep)), deep},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTable(t *testing.T) {
	table := agent.Table{
		Columns: []string{"name", "n", "note"},
		Rows:    [][]any{{"名前", 1e7, "one two\nthree \x1b[2Jfour five"}, {"b", nil}, {"c", 2, true, "extra"}},
	}
	for width, want := range map[int]string{
		0:  "name         n  note\n名前  10000000  one two three four five\nb\nc            2  true",
		30: "name         n  note\n名前  10000000  one two three\n                four five\nb\nc            2  true",
	} {
		if got := Table(table, width); got != want {
			t.Errorf("at width %d:\n%s\nwant:\n%s", width, got, want)
		}
	}
}

func TestBarsSurviveOddValues(t *testing.T) {
	series := agent.Series{Values: []float64{4, 1, math.NaN(), math.Inf(1)}, Texts: []string{"$4"}}
	got := Bars([]string{"a", "b", "c", "d", "e"}, series)
	want := []Bar{{"a", "$4", 1}, {"b", "1", 0.25}, {"c", "NaN", 0}, {"d", "+Inf", 0}, {"e", "", 0}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARateIsDrawnAgainstTheWhole(t *testing.T) {
	got := Bars([]string{"a"}, agent.Series{Values: []float64{0.25}, Full: 1})
	if got[0].Share != 0.25 {
		t.Errorf("a rate of a quarter fills %v of its bar", got[0].Share)
	}
}
