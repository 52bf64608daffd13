package textfmt

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzCleaner(f *testing.F) {
	f.Add([]byte("a\x1b[1;31m中\x1b]8;;x\x1b\\b\r\n\xc2\x9b\xff."), uint8(0))
	f.Fuzz(func(t *testing.T, text []byte, step uint8) {
		var cleaner Cleaner
		var got string
		for piece := range slices.Chunk(text, 1+int(step)) {
			got += cleaner.Next(string(piece))
		}
		whole := Clean(string(text))
		if got != whole || !utf8.ValidString(got) || strings.ContainsFunc(got, isControl) {
			t.Errorf("got %q in pieces, and %q whole", got, whole)
		}
	})
}
