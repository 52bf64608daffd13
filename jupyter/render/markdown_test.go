package render

import (
	"html"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldhtml "github.com/yuin/goldmark/renderer/html"
)

// browser renders Markdown as a front end that trusts it would.
func browser(t *testing.T) func(string) string {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldhtml.WithUnsafe()))
	return func(markdown string) string {
		var page strings.Builder
		if err := parser.Convert([]byte(markdown), &page); err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(page.String())
	}
}

func TestOrdinaryMarkdownIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"# Title\n\n**bold** *it* `$HOME` [a](https://e.org/?a=1&b=2) <https://e.org> [f](a/b.md)",
		"$x^2$ and $$\\frac{a}{b}$$",
		"```go\nif a < b { f(\"$5 $6\", `![x](y)`) }\n\n\t// \\(\n```\n",
		"1. item\n\n   ```sh\n   cat <x\n   ```\n\n2. next",
		"| a | b |\n|---|---|\n| x\\|y | 1<br>2 |",
		"[a][1]\n\n[1]: https://e.org",
	} {
		if got := safeMarkdown(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestMaths(t *testing.T) {
	for text, want := range map[string]string{
		"$5 and $10":                 dollar + "5 and " + dollar + "10",
		"$5-$10":                     dollar + "5-" + dollar + "10",
		`\$5, $x$`:                   dollar + "5, $x$",
		"$HOME/$USER":                dollar + "HOME/" + dollar + "USER",
		`\( y \)\(z\)`:               "$y$ $z$",
		"> \\[\n> a<b\n> \\]":        `> $$a\lt b$$`,
		"\\begin{a}x\\\\y\n\\end{a}": `$$\begin{a}x\\y \end{a}$$`,
		`$\href{x}{y}$`:              dollar + backslash + "href{x}{y}" + dollar,
	} {
		if got := safeMarkdown(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestWhatIsShown(t *testing.T) {
	show := browser(t)
	for text, want := range map[string]string{
		"<b>x</b>":                     "<p>&lt;b&gt;x&lt;/b&gt;</p>",
		"![cat](http://e/c.png)":       `<p><a href="http://e/c.png">cat</a></p>`,
		"![](//e/c.png)":               `<p><a href="//e/c.png">image</a></p>`,
		"![c][1]\n\n[1]: http://e/c":   `<p><a href="http://e/c">c</a></p>`,
		"[x](JavaScript:f())":          "<p>[x](JavaScript:f())</p>",
		"[x]\n\n[x]:\n javascript:f()": "<p>[x]</p>\n<p>[x]:\njavascript:f()</p>",
		"vec![1] 2*3*4 `Vec<T>`":       "<p>vec![1] 2*3*4 <code>Vec&lt;T&gt;</code></p>",
		"~~~\n```\n<b>":                "<pre><code>```\n&lt;b&gt;\n</code></pre>",
		"a\n\n    <b> $\n\nc":          "<p>a</p>\n<pre><code>&lt;b&gt; $\n</code></pre>\n<p>c</p>",
		"```\n\\\\(a\\\\)\n\nb\n```":   "<pre><code>&#92;&#92;&#40;a&#92;&#92;&#41;&#10;&#10;b</code></pre>",
		"```mermaid\na\n```":           "<pre><code class=\"language-text\">a\n</code></pre>",
	} {
		if got := show(safeMarkdown(text)); got != want {
			t.Errorf("%q shows as %q, want %q", text, got, want)
		}
	}
}

func TestNothingLiveSurvives(t *testing.T) {
	show, random := browser(t), rand.New(rand.NewPCG(3, 4))
	link := regexp.MustCompile(`href="([^"]*)"`)
	parts := []string{
		"\n", "\n", "\n\n", " ", "  ", "    ", "\t", "> ", "- ", "2. ", "```", "\n```\n", "~~~", "`", "``", "$", "$$",
		`\`, `\(`, `\)`, `\[`, `\]`, `\begin{a}`, `\end{a}`, "{", "}",
		"<img src=x>", "<", "!", "[", "]", "![a]", "[a]", "(", ")",
		"(http://e/x)", "(javascript:x)", "\n\n[a]: ", ":", "javascript:x", "javascript&colon;x",
		"http://e/", "|", "|a|b|\n|-|-|\n", "*", `"`, "a",
	}
	isLive := func(markdown string) bool {
		page := show(markdown)
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			if strings.HasPrefix(html.UnescapeString(match[1]), "javascript:") {
				return true
			}
		}
		return strings.Contains(page, "<img")
	}
	harmful := 0
	for range 20000 {
		text := ""
		for range 2 + random.IntN(20) {
			text += parts[random.IntN(len(parts))]
		}
		if isLive(text) {
			harmful++
		}
		if safe := safeMarkdown(text); isLive(safe) {
			t.Fatalf("%q became %q, which shows as %q", text, safe, show(safe))
		}
	}
	if harmful < 1000 {
		t.Errorf("only %d texts were harmful before the filter", harmful)
	}
}
