package markdown

import (
	"strings"

	"mofa/internal/mdsyntax"
)

// maxSpan is how far ahead the end of emphasis, code or a link is sought.
const maxSpan = 400

// inline styles a part of a line, and returns how many bytes it has used. before is the byte that precedes
// it. Unless the line has ended, it stops at a span whose end may be still to come.
func inline(text string, before byte, ended bool, base style, emit func(string, style)) int {
	for at := 0; ; {
		i := strings.IndexAny(text[at:], "*_~`[!\\")
		if i < 0 {
			emit(text[at:], base)
			return len(text)
		}
		emit(text[at:at+i], base)
		at += i
		if at > 0 {
			before = text[at-1]
		}
		s := span{text[at:min(len(text), at+maxSpan)], ended || len(text)-at >= maxSpan, base, emit}
		n := s.write(before)
		if n == 0 {
			return at
		}
		at += n
	}
}

// span is text that starts with a mark. Its methods write the construct that the mark opens, or
// else the mark, and return the length that they used, which is 0 if they need more text.
type span struct {
	text  string
	whole bool // no more text will be looked at
	base  style
	emit  func(string, style)
}

func (s span) write(before byte) int {
	if len(s.text) < 2 {
		return s.unclosed(1)
	}
	switch s.text[0] {
	case '`':
		return s.code()
	case '[':
		return s.link(1)
	case '!':
		if s.text[1] == '[' {
			return s.link(2)
		}
		return s.literal(1)
	case '\\':
		if strings.IndexByte("*_`~#|$<>.!-+", s.text[1]) >= 0 { // the others are TeX's, or a path's
			s.emit(s.text[1:2], s.base)
			return 2
		}
		return s.literal(1)
	}
	return s.emphasis(before)
}

func (s span) literal(n int) int {
	s.emit(s.text[:n], s.base)
	return n
}

func (s span) unclosed(n int) int {
	if !s.whole {
		return 0
	}
	return s.literal(n)
}

func runLength(text string) int { return len(text) - len(strings.TrimLeft(text, text[:1])) }

func (s span) code() int {
	text, n := mdsyntax.CodeSpan(s.text)
	if n == 0 || n == len(s.text) && !s.whole {
		return s.unclosed(runLength(s.text))
	}
	s.emit(text, s.base|code)
	return n
}

// link shows a link's address too, so that its label cannot disguise it.
func (s span) link(opening int) int {
	label, rest, _ := strings.Cut(s.text[opening:], "]")
	switch {
	case strings.Contains(label, "[") || rest != "" && rest[0] != '(':
		return s.literal(1)
	case rest == "":
		return s.unclosed(1)
	}
	address, n := mdsyntax.Destination(rest)
	if n == 0 {
		return s.unclosed(1)
	}
	inline(label, ' ', true, s.base|underline, s.emit)
	if address != label {
		s.emit(" ("+address+")", s.base|faint)
	}
	return len(s.text) - len(rest) + n
}

func (s span) emphasis(before byte) int {
	mark, n := s.text[0], runLength(s.text)
	if n == len(s.text) {
		return s.unclosed(n)
	}
	if n > 3 || s.text[n] == ' ' || mark == '~' && n != 2 || isWord(before, mark) && (n == 1 || mark == '_') {
		return s.literal(n)
	}
	added := [...]style{italic, bold, bold | italic}[n-1]
	if mark == '~' {
		added = struck
	}
	for i := n; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i++
		case '`':
			_, length := mdsyntax.CodeSpan(s.text[i:])
			if !s.whole && (length == 0 || i+length == len(s.text)) {
				return 0
			}
			i += max(length, runLength(s.text[i:])) - 1
		case mark:
			run := runLength(s.text[i:])
			end := i + run
			if end == len(s.text) && !s.whole {
				return 0
			}
			if (run == n || run == 3) && s.text[i-1] != ' ' &&
				(mark != '_' || end == len(s.text) || !isWord(s.text[end], mark)) {
				inline(s.text[n:end-n], ' ', true, s.base|added, s.emit)
				return end
			}
			i = end - 1
		}
	}
	return s.unclosed(n)
}

// isWord reports whether c beside mark makes it part of a word, as in snake_case and 2*3*4.
// Chinese puts no space before a star.
func isWord(c, mark byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c >= 0x80 && mark == '_'
}
