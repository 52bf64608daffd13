package markdown

import (
	"slices"
	"testing"

	"mofa/internal/textfmt"
)

func FuzzSplitsDoNotMatter(f *testing.F) {
	f.Add("# T\n\n- a **b `c`** [d](e)\n> 中_f_\n\n|a|b|\n|-|-|\n|1|2|\n```go\nx\n```\n---", uint8(0))
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		text = textfmt.Clean(text)
		var pieces []string
		for piece := range slices.Chunk([]rune(text), 1+int(step)) {
			pieces = append(pieces, string(piece))
		}
		if split, whole := render(40, pieces...), render(40, text); split != whole {
			t.Errorf("got %q in pieces, and %q whole", split, whole)
		}
	})
}
