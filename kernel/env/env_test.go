package env_test

import (
	"slices"
	"strings"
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

func TestSecrets(t *testing.T) {
	vars := env.Parse([]string{
		"OPENAI_API_KEY=sk-12345678", "LONGER_TOKEN=sk-12345678-and-more", "OLLAMA_API_KEY=ollama", "SSH_KEY=/home/me/.ssh/id",
		"URL=https://me:sk-12345678@host", "KEYBOARD=a-long-layout-name", "PGPASSWORD=short", "accessToken=short",
	})
	var secrets env.Secrets
	secrets.AddFrom(vars)
	if got := secrets.Mask("sk-12345678-and-more sk-12345678 ollama /home/me/.ssh/id"); got != "[hidden] [hidden] ollama /home/me/.ssh/id" {
		t.Errorf("got %q", got)
	}
	if got := strings.Join(secrets.Public(vars).Pairs(), " "); got != "KEYBOARD=a-long-layout-name" {
		t.Errorf("a child would see %q", got)
	}
}

func TestASecretIsMaskedInsideJSON(t *testing.T) {
	var secrets env.Secrets
	secrets.Add(`pa"ss\w<rd-123`)
	if got := secrets.Mask(`{"p":"pa\"ss\\w<rd-123"} pa"ss\w<rd-123`); got != `{"p":"[hidden]"} [hidden]` {
		t.Errorf("got %q", got)
	}
}
