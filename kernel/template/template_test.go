package template_test

import (
	"testing"

	"mofa/kernel/template"
)

func TestFill(t *testing.T) {
	values := map[string]string{"x": "{{y}}", "y": "2", "first name": "Z"}
	for text, want := range map[string]string{
		"{{x}} {{ y }} {{first name}}": "{{y}} 2 Z",
		`{"a":{{y}}} {{{y}}}`:          `{"a":2} {2}`,
		"{{z}} {y} {{}} {{y\n}} {{y":   "{{z}} {y} {{}} {{y\n}} {{y",
	} {
		lookup := func(name string) (string, bool) { return values[name], values[name] != "" }
		if got := template.Parse(text).Fill(lookup); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func FuzzUnknownNamesStayAsWritten(f *testing.F) {
	f.Add("{{{{a}}}} {{ b }}{{")
	f.Fuzz(func(t *testing.T, text string) {
		if got := template.Parse(text).Fill(func(string) (string, bool) { return "", false }); got != text {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
