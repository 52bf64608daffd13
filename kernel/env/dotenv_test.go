package env_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mofa/kernel/env"
)

var shell = env.Vars{"FROM_SHELL": "made-up", "KEY": "working"}

func TestDotenvLeavesAWorkingValueAlone(t *testing.T) {
	file, err := env.ParseDotenv("KEY=\nNEW=\nCOPY=${KEY}\nFROM_SHELL=mine\nGAP=a${TYPO}b\nFINE=${TYPO:-}", shell)
	want := env.Vars{"NEW": "", "COPY": "working", "FROM_SHELL": "mine", "GAP": "ab", "FINE": ""}
	if err != nil || !maps.Equal(file.Vars, want) ||
		!slices.Equal(file.Kept, []string{"KEY"}) || !slices.Equal(file.Incomplete, []string{"GAP"}) {
		t.Errorf("got %+v, %v", file, err)
	}
}

func TestDotenvErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\r\n\r\nB secret":       "line 3 is not NAME=VALUE",
		"A='1\n2'\nB=\"secret\nC=3": "line 3 has a quote that is not closed",
		"A='secret'secret":          "line 1 has text after its closing quote",
		"=secret":                   "line 1 is not NAME=VALUE",
		"A=\x00":                    "line 1 has a NUL byte, which no variable can hold; save the file as UTF-8",
		"A=12\n" + strings.Repeat("A=${A}${A}\n", 99): "line 23 makes the values longer than 8 MiB",
	} {
		if _, err := env.ParseDotenv(text, shell); err == nil || err.Error() != want {
			t.Errorf("%.30q gave %v, want %s", text, err, want)
		}
	}
}

func FuzzDotenv(f *testing.F) {
	for _, seed := range []string{
		"A=made$42-up # note\r\nexport B = '${FROM_SHELL}'", "'A B'=\"x\\n\ny\"\nKEY=\nC",
		"A=${B:-${C}}${D:x}${", "A='",
	} {
		f.Add(seed)
	}
	failure := regexp.MustCompile(`^line \d+ (is not NAME=VALUE|has |makes )[a-zA-Z0-9 ,;-]*$`)
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := env.ParseDotenv(text, shell)
		if err != nil && !failure.MatchString(err.Error()) {
			t.Fatalf("the error is %q", err)
		}
		if !maps.Equal(env.Parse(file.Vars.Pairs()), file.Vars) || shell.With(file.Vars)["KEY"] == "" {
			t.Fatalf("got %q", file.Vars)
		}
		if strings.Contains(text, "${") || strings.Contains(text, "\x00") {
			return
		}
		file, err = env.ParseDotenv(`A="`+quote.Replace(text)+`"`, shell)
		if err != nil || file.Vars["A"] != text {
			t.Fatalf("in quotes, it became %q, %v", file.Vars, err)
		}
	})
}
