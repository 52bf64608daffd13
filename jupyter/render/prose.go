package render

import (
	"fmt"
	"strings"

	"mofa/internal/mdsyntax"
)

// How far ahead the end of a construct is sought. A longer one is shown as text.
const (
	maxSpan  = 2000
	maxMaths = 4000
)

// MathJax pairs delimiters only within an element, so a delimiter in its own span is shown as it is.
const (
	dollar    = "<span>&#36;</span>"
	backslash = "<span>&#92;</span>"
)

// writeProse writes Markdown that has no code blocks.
func writeProse(b *strings.Builder, text string) {
	for {
		i := strings.IndexAny(text, "<!]$\\`~*")
		if i < 0 {
			b.WriteString(text)
			return
		}
		b.WriteString(text[:i])
		safe, length := rewrite(text[i:])
		if safe == "*" && i > 0 && i+1 < len(text) && isDigit(text[i-1]) && isDigit(text[i+1]) {
			safe = literal(safe) // 2*3*4 is a product
		}
		if strings.HasPrefix(safe, "$") && strings.HasSuffix(b.String(), "$") {
			b.WriteByte(' ')
		}
		b.WriteString(safe)
		text = text[i+length:]
	}
}

// rewrite returns the safe form of the construct that text starts with, and its length in text.
func rewrite(text string) (safe string, length int) {
	safe, length = maths(text)
	if length > 0 {
		return safe, length
	}
	next := byte(0)
	if len(text) > 1 {
		next = text[1]
	}
	switch text[0] {
	case '<':
		return angle(text)
	case '$':
		return dollar, 1
	case '`':
		return codeSpan(text)
	case '~':
		if strings.HasPrefix(text, "~~~") {
			return "&#126;", 1
		}
	case '!':
		bangs := len(text) - len(strings.TrimLeft(text, "!"))
		if !strings.HasPrefix(text[bangs:], "[") {
			return text[:bangs], bangs
		}
		safe = strings.Repeat("&#33;", bangs-1)
		if strings.HasPrefix(text[bangs:], "[]") {
			return safe + "[image", bangs + 1
		}
		label, _, _ := strings.Cut(ahead(text[bangs:], maxSpan), "]")
		if bangs == 1 && isImage(text[bangs+len(label):]) {
			return "", 1
		}
		return safe + "&#33;", bangs
	case ']':
		if next == '(' {
			return destination(text)
		}
		if next == ':' && !safeDefinition(text[2:]) {
			return "]&#58;", 2
		}
	case '\\':
		switch {
		case next == '$':
			return dollar, 2
		case next == '\\':
			return backslash, 2
		case mdsyntax.IsPunctuation(next) && next != '|':
			return literal(text[1:2]), 2
		case next != '|' && next != '\n':
			return backslash, 1
		}
	}
	return text[:1], 1
}

// isImage reports whether what follows a bracketed label makes it an image. Otherwise the "!"
// before it is kept, as in vec![1].
func isImage(afterLabel string) bool {
	return strings.HasPrefix(afterLabel, "](") || strings.HasPrefix(afterLabel, "][")
}

// ahead returns the start of text, up to limit bytes or the end of the line.
func ahead(text string, limit int) string {
	line, _, _ := strings.Cut(text[:min(len(text), limit)], "\n")
	return line
}

// angle keeps a link in angle brackets, and the line break that tables need. Any other "<" is text.
func angle(text string) (safe string, length int) {
	inside, _, closed := strings.Cut(ahead(text, maxSpan)[1:], ">")
	switch {
	case closed && isWebAddress(inside) && !strings.ContainsAny(inside, " \t<"):
		return "<" + encodeAddress(inside) + ">", len(inside) + 2
	case closed && (inside == "br" || inside == "br/" || inside == "br /") && inRow(text[len(inside)+2:]):
		return "<br>", len(inside) + 2
	}
	return "&lt;", 1
}

func inRow(rest string) bool { return strings.HasSuffix(strings.TrimSpace(ahead(rest, maxSpan)), "|") }

// codeSpan leaves a span alone if it would do no harm as prose, and otherwise spells it out in HTML.
func codeSpan(text string) (safe string, length int) {
	ticks := len(text) - len(strings.TrimLeft(text, "`"))
	code, length := mdsyntax.CodeSpan(ahead(text, maxSpan))
	if length == 0 {
		return literal(text[:ticks]), ticks
	}
	harmless := ticks < 3 && !mangledByMaths(code) &&
		!strings.Contains(code, "<") && !strings.Contains(code, `\begin`) &&
		!strings.Contains(code, "![") && !strings.Contains(code, "](") && !strings.Contains(code, "]:")
	if harmless {
		return text[:length], length
	}
	if inRow(text) {
		code = strings.ReplaceAll(code, `\|`, "|")
	}
	return "<code>" + literal(code) + "</code>", length
}

// literal writes text so that neither Markdown nor HTML finds any syntax in it.
func literal(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if mdsyntax.IsPunctuation(c) || c == '\n' {
			fmt.Fprintf(&b, "&#%d;", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// destination rewrites the "](address)" that text starts with, or keeps it from making a link.
func destination(text string) (safe string, length int) {
	address, length := mdsyntax.Destination(ahead(text, maxSpan)[1:])
	if length == 0 || !safeAddress(address) {
		return "]&#40;", 2
	}
	return "](" + encodeAddress(address) + ")", length + 1
}

// safeDefinition reports whether "[name]:" may stand before text, which would be its address.
func safeDefinition(text string) bool {
	address, _, _ := strings.Cut(strings.TrimLeft(ahead(text, maxSpan), " "), " ")
	address = strings.TrimPrefix(address, "<")
	return isWebAddress(address) || address != "" && len(address) < 200 && !strings.ContainsAny(address, ":&\\<\t")
}

func isWebAddress(address string) bool {
	scheme, _, found := strings.Cut(address, ":")
	return found && (strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http") ||
		strings.EqualFold(scheme, "mailto"))
}

// safeAddress accepts the web, and paths in which no scheme can hide.
func safeAddress(address string) bool {
	return isWebAddress(address) || !strings.ContainsAny(address, ":&")
}

func encodeAddress(address string) string {
	var b strings.Builder
	for _, c := range []byte(address) {
		if c <= ' ' || strings.IndexByte("<>\"'`$\\()[]{}|", c) >= 0 {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isWord(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || isDigit(c) || c == '_' }
