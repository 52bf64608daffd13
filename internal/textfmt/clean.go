// Package textfmt formats events as plain text that is safe to write to a terminal. The notebook and the
// terminal share it, so that their wording is the same.
package textfmt

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// Cleaner removes escape sequences, and all control characters but newline and tab, from text
// that arrives in pieces. The result does not depend on where the text is split.
type Cleaner struct {
	state   escapeState
	partial string // the start of a character whose end is still to come
}

type escapeState uint8

const (
	inText     escapeState = iota
	inEscape               // after ESC
	inSequence             // after ESC [, up to a final byte
	inCommand              // after ESC ] and its like, up to a terminator or the end of the line
)

// Next returns what may be shown of the next piece. Invalid UTF-8 becomes U+FFFD.
func (c *Cleaner) Next(piece string) string {
	piece, c.partial = c.partial+piece, ""
	if c.state == inText && utf8.ValidString(piece) && !strings.ContainsFunc(piece, isControl) {
		return piece
	}
	var b strings.Builder
	for i, r := range piece {
		if !utf8.FullRuneInString(piece[i:]) {
			c.partial = piece[i:]
			break
		}
		if c.shows(r) {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func (c *Cleaner) shows(r rune) bool {
	was := c.state
	c.state = inText
	switch {
	case r == '\x1b':
		c.state = inEscape
	case was == inCommand && r != '\n':
		if r != '\a' && r != '\u009c' {
			c.state = inCommand
		}
	case was == inText || r < ' ' || r > '~':
		return !isControl(r)
	case was == inSequence && r < '@', was == inEscape && r < '0':
		c.state = was
	case was == inEscape && r == '[':
		c.state = inSequence
	case was == inEscape && strings.ContainsRune("]PX^_", r):
		c.state = inCommand
	}
	return false
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }

// Clean is a [Cleaner] for a whole text.
func Clean(text string) string { return new(Cleaner).Next(text) }

// Expose makes text safe without hiding any of it, for a user who must approve what it says.
// Each control character becomes U+FFFD.
func Expose(text string) string {
	return strings.Map(func(r rune) rune {
		if isControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return utf8.RuneError
		}
		return r
	}, text)
}

// Line cleans text and puts it on one line.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Width is the number of terminal columns that a clean line takes.
func Width(line string) int {
	for i := range len(line) {
		if line[i] >= utf8.RuneSelf {
			return uniseg.StringWidth(line)
		}
	}
	return len(line)
}

// Brief is the start of text as a [Line] of at most width columns, with an ellipsis if it is cut.
func Brief(text string, width int) string {
	line := Line(text)
	if Width(line) <= width {
		return line
	}
	return line[:fitting(line, width-1)] + "…"
}

// Wrap breaks a clean line into lines of at most width columns, at spaces where it can.
// It drops only the spaces at which it breaks.
func Wrap(line string, width int) []string {
	var lines []string
	for {
		n := fitting(line, width)
		if n == len(line) {
			return append(lines, line)
		}
		if space := strings.LastIndexByte(line[:n+1], ' '); space > 0 {
			n = space
		}
		lines = append(lines, line[:n])
		line = strings.TrimLeft(line[n:], " ")
		if line == "" {
			return lines
		}
	}
}

// fitting returns the length of the start of line that fits in width columns, or of its first
// character if none does.
func fitting(line string, width int) (length int) {
	for state := -1; length < len(line); {
		cluster, _, columns, next := uniseg.FirstGraphemeClusterInString(line[length:], state)
		width -= columns
		if width < 0 && length > 0 {
			break
		}
		length, state = length+len(cluster), next
	}
	return length
}
