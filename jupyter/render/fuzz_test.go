package render

import (
	"strings"
	"testing"

	"mofa/internal/textfmt"
)

func FuzzNoImageOrScriptSurvives(f *testing.F) {
	f.Add("![a](http://e/x) <img src=x> `<b>` $a<b$\n\n> ```\n> <script>\n> ```\n\n    <img>\n|a|b|\n|-|-|\n|`|<img>`|")
	f.Add("1. [a](javascript:x) \\(x\\)\n\n   ~~~\n   ![b][c]\n   ~~~\n\n[c]: http://e/")
	f.Fuzz(func(t *testing.T, text string) {
		safe := safeMarkdown(textfmt.Clean(text))
		page := browser(t)(safe)
		for _, live := range []string{"<img", "<script", `href="javascript:`} {
			if strings.Contains(strings.ToLower(page), live) {
				t.Errorf("it became %q, which shows as %q", safe, page)
			}
		}
	})
}
