// Package markdown styles Markdown for a terminal as it arrives.
//
// Text is held back only until its style is known, and never for more than a bounded look ahead,
// except that a table waits for its last row. What is written does not depend on how the text is split.
package markdown

import (
	"bytes"
	"strings"

	"mofa/internal/mdsyntax"
)

// Writer styles one text. It must be given clean text, in whole characters.
type Writer struct {
	page    page
	pending []byte // the part of the current line that is not yet written
	state   lineState
	base    style // of the current line
	last    byte  // before pending, on this line
	fence   string
	indent  int // of the fence; negative while the line that may open one is held
	rows    []string
}

type lineState int

const (
	atStart lineState = iota
	inProse
	inCode
	held // until the end of the line
)

// maxMarks is how much of a line is read to learn what kind it is.
const maxMarks = 200

// NewWriter returns a writer that appends to out, and wraps prose to width columns.
func NewWriter(out *bytes.Buffer, width int) *Writer {
	return &Writer{page: page{out: out, width: width}}
}

// Write adds the next piece.
func (w *Writer) Write(piece string) {
	for piece != "" {
		part, rest, ended := strings.Cut(piece, "\n")
		w.pending = append(w.pending, part...)
		w.advance(ended)
		piece = rest
	}
}

// Close writes all that is held back, and ends the line.
func (w *Writer) Close() {
	if len(w.pending) > 0 || w.state != atStart {
		w.advance(true)
	}
	w.endTable()
}

func (w *Writer) advance(ended bool) {
	if w.state == atStart {
		start := string(w.pending[:min(len(w.pending), maxMarks)])
		if !ended && len(start) < maxMarks && strings.Trim(start, " \t>#-*+_.)`~0123456789") == "" {
			return
		}
		w.begin(start)
	}
	switch w.state {
	case held:
		if !ended {
			return
		}
		w.wholeLine(string(w.pending))
		w.pending = w.pending[:0]
	case inCode:
		w.page.verbatim(string(w.pending), code)
		w.pending = w.pending[:0]
	case inProse:
		text := string(w.pending)
		n := inline(text, w.last, ended, w.base, w.page.text)
		if n > 0 {
			w.last = text[n-1]
		}
		w.pending = append(w.pending[:0], text[n:]...)
	}
	if ended {
		if w.state != held {
			w.page.endLine()
		}
		w.state = atStart
	}
}

// begin decides from the start of a line what kind it is, and writes its margin.
func (w *Writer) begin(start string) {
	rest := strings.TrimLeft(start, " \t")
	if w.fence != "" {
		// Code keeps to the left edge, so that it can be copied.
		cut := min(w.indent, len(start)-len(rest))
		w.pending, w.state = w.pending[cut:], inCode
		if mdsyntax.Closes(start[cut:], w.fence) {
			w.fence, w.state = "", held
		}
		return
	}
	if strings.HasPrefix(rest, "|") {
		w.state = held
		return
	}
	w.endTable()
	if item := rest[mdsyntax.ListMarker(rest):]; strings.HasPrefix(item, "```") || strings.HasPrefix(item, "~~~") {
		w.state, w.indent = held, -1
		return
	}
	w.state, w.base, w.last = inProse, 0, ' '
	if rule := strings.ReplaceAll(rest, " ", ""); len(rule) >= 3 && len(start) < maxMarks &&
		strings.Contains("-*_", rule[:1]) && strings.Trim(rule, rule[:1]) == "" {
		w.page.verbatim(strings.Repeat("─", min(w.page.width, 80)), faint)
		w.pending = w.pending[:0]
		return
	}
	rest = w.margin(start)
	title := strings.TrimLeft(rest, "#")
	if title != rest && len(rest)-len(title) <= 6 && strings.HasPrefix(title, " ") {
		w.base = bold | heading
		if len(rest)-len(title) == 1 {
			w.base |= underline
		}
		rest = title[1:]
	}
	w.pending = w.pending[len(start)-len(rest):]
}

// margin writes the indentation, quote bars and list markers at the start of line, and returns the rest.
func (w *Writer) margin(line string) string {
	for line != "" && w.page.column < w.page.width/2 {
		n := mdsyntax.ListMarker(line)
		switch {
		case n == 2:
			w.page.mark("• ", "  ", heading)
		case n > 0:
			w.page.mark(line[:n], strings.Repeat(" ", n), heading)
		case line[0] == '>':
			w.page.mark("│", "│", faint)
		case line[0] == ' ':
			w.page.mark(" ", " ", 0)
		case line[0] == '\t':
			w.page.mark("    ", "    ", 0)
		default:
			return line
		}
		line = line[max(n, 1):]
	}
	return line
}

// wholeLine writes a line that could not be styled in parts: a table's row or a fence.
func (w *Writer) wholeLine(line string) {
	rest := strings.TrimLeft(line, " \t")
	if strings.HasPrefix(rest, "|") {
		w.rows = append(w.rows, rest)
		return
	}
	if w.indent < 0 {
		item := rest[mdsyntax.ListMarker(rest):]
		w.fence, w.indent = mdsyntax.Fence(item), len(line)-len(item)
		if w.fence == "" {
			w.prose(line)
			return
		}
	}
	w.page.verbatim(rest, faint)
	w.page.endLine()
}

func (w *Writer) prose(line string) {
	inline(line, ' ', true, 0, w.page.text)
	w.page.endLine()
}
