package markdown

import (
	"bytes"
	"strings"

	"mofa/internal/textfmt"
)

// style is a set of text attributes.
type style uint8

const (
	bold style = 1 << iota
	faint
	italic
	underline
	struck
	heading
	code
)

// escape selects the style. Its colours are from the terminal's own palette, and so suit its theme.
func (s style) escape() string {
	sequence := "\x1b[0"
	for i, parameter := range [...]string{";1", ";2", ";3", ";4", ";9", ";35", ";36"} {
		if s&(1<<i) != 0 {
			sequence += parameter
		}
	}
	return sequence + "m"
}

// longWord is the width of the longest word that is sure to be moved whole to the next line.
// Only a word that starts this near the edge is held back.
const longWord = 24

// page wraps styled text between words, under a hanging indent.
type page struct {
	out    *bytes.Buffer
	width  int
	column int
	style  style  // that the terminal is in
	hang   string // the margin of a wrapped line
	spaces []glyph
	word   []glyph
	inWord bool // the start of the current word is already written
}

type glyph struct {
	rune
	style
}

func width(r rune) int {
	if r < 0x80 {
		return 1
	}
	return textfmt.Width(string(r))
}

// verbatim writes text without wrapping it.
func (p *page) verbatim(text string, s style) {
	if text != "" {
		p.use(s)
		p.out.WriteString(text)
	}
}

func (p *page) use(s style) {
	if s != p.style {
		p.style = s
		p.out.WriteString(s.escape())
	}
}

// mark writes a part of the margin, and notes what stands under it on wrapped lines.
func (p *page) mark(text, under string, s style) {
	p.verbatim(text, s)
	p.hang += under
	p.column += textfmt.Width(text)
}

func (p *page) text(text string, s style) {
	for _, r := range text {
		if r == ' ' || r == '\t' {
			p.endWord()
			p.spaces = append(p.spaces, glyph{' ', s})
			continue
		}
		if width(r) == 2 && !strings.ContainsRune("，。、；：！？）」』", r) {
			p.endWord() // Chinese and Japanese break between any two characters
		}
		p.word = append(p.word, glyph{r, s})
		if p.inWord || p.column+len(p.spaces)+longWord <= p.width || len(p.word) > longWord {
			p.endWord()
			p.inWord = true
		}
	}
}

func (p *page) endWord() {
	wasInWord := p.inWord
	p.inWord = false
	if len(p.word) == 0 {
		return
	}
	length := 0
	for _, g := range p.word {
		length += width(g.rune)
	}
	if !wasInWord && p.column+len(p.spaces)+length > p.width && p.column > textfmt.Width(p.hang) {
		p.verbatim("\n", 0)
		p.verbatim(p.hang, faint)
		p.column, p.spaces = textfmt.Width(p.hang), p.spaces[:0]
	}
	for _, glyphs := range [...][]glyph{p.spaces, p.word} {
		for _, g := range glyphs {
			p.use(g.style)
			p.out.WriteRune(g.rune)
		}
	}
	p.column += len(p.spaces) + length
	if p.column > p.width {
		p.column -= p.width // the terminal has wrapped a long word
	}
	p.spaces, p.word = p.spaces[:0], p.word[:0]
}

func (p *page) endLine() {
	p.endWord()
	p.verbatim("\n", 0)
	p.column, p.hang, p.spaces = 0, "", p.spaces[:0]
}
