package env_test

import (
	"slices"
	"testing"

	"mofa/kernel/env"
)

func TestExpand(t *testing.T) {
	vars := env.Vars{"A": "1", "LOOP": "$A"}
	for text, want := range map[string]string{
		"$A ${A} ${A:-2} ${B:-2}": "1 1 1 2",
		"costs $5, or $":          "costs $5, or $",
		"$LOOP":                   "$A",
		"${A ${} $$A":             "${A ${} $1",
	} {
		if got, missing := vars.Expand(text); got != want || missing != nil {
			t.Errorf("%q gives %q and lacks %v", text, got, missing)
		}
	}
	if got, missing := vars.Expand("$B/${C}"); got != "$B/${C}" || !slices.Equal(missing, []string{"B", "C"}) {
		t.Errorf("got %q, lacking %v", got, missing)
	}
}
