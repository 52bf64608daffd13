package repl

import (
	"strings"

	"mofa/internal/textfmt"
	"mofa/repl/markdown"
)

type passageKind int

const (
	none passageKind = iota
	answer
	document
	remark
	reasoning
	printedOut
	printedErr
)

// passage is a run of text of one kind.
type passage struct {
	kind     passageKind
	to       *output
	cleaner  textfmt.Cleaner
	markdown *markdown.Writer
}

// write adds to the passage that is arriving, or starts another.
func (p *printer) write(kind passageKind, to *output, text string) {
	if text == "" {
		return
	}
	if p.passage.kind != kind {
		p.beginPassage(kind, to)
	}
	p.use(to)
	switch {
	case !to.terminal && to == p.out:
		to.buf.WriteString(text)
	case p.passage.markdown != nil:
		p.passage.markdown.Write(p.passage.cleaner.Next(text))
	case kind == reasoning:
		to.buf.WriteString(to.paint(faint, p.passage.cleaner.Next(text)))
	case kind >= printedOut && to.movable:
		// A progress bar may draw its own line again. It cannot reach any other.
		for i, part := range strings.Split(text, "\r") {
			if i > 0 && to.withinLine() {
				to.buf.WriteByte('\r')
			}
			to.buf.WriteString(p.passage.cleaner.Next(part))
		}
	default:
		to.buf.WriteString(p.passage.cleaner.Next(text))
	}
}

func (p *printer) beginPassage(kind passageKind, to *output) {
	// Text on one stream does not break the line that a pipe is getting on the other.
	if p.passage.kind == printedOut && kind == printedErr && !p.out.terminal {
		p.passage = passage{}
	}
	p.endPassage()
	if kind == answer && p.previous == remark && p.err == p.out {
		p.heading("Answer")
	}
	p.use(to)
	if kind == answer && p.previous == answer && !to.terminal {
		to.endLine()
		to.buf.WriteByte('\n') // text from before a tool call is a paragraph of its own
	}
	p.passage, p.lastCall = passage{kind: kind, to: to}, ""
	if kind <= remark {
		p.previous = kind
		if to.styled {
			p.passage.markdown = markdown.NewWriter(&to.buf, to.width)
		}
	}
}

func (p *printer) endPassage() {
	if p.passage.kind == none {
		return
	}
	p.use(p.passage.to)
	if p.passage.markdown != nil {
		p.passage.markdown.Close()
	}
	p.passage.to.endLine()
	p.passage = passage{}
}
