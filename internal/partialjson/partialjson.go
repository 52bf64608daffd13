// Package partialjson turns the start of a JSON object or array, as it arrives in pieces, into whole values.
package partialjson

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

const (
	// growth spaces the values out: each is longer than the last by at least 1/growth. Together they are
	// then at most growth+1 times as long as the text, and not quadratic in it.
	growth = 32
	// maxDepth keeps values within the recursion limits of their readers.
	maxDepth = 200
)

// state says what the next byte may be.
type state int

const (
	beforeDocument state = iota
	beforeValue
	beforeKey
	beforeColon
	afterValue
	inKey
	inString
	inScalar
	afterDocument
)

// Completer reads one document. It skips what is not JSON before it, such as a code fence, and all that
// follows it. The zero value is ready for use.
type Completer struct {
	state state
	// text is the document so far, without white space. text[:whole] lacks only closing marks.
	text  []byte
	whole int
	// closers holds the closing bracket of each open container, outermost first.
	closers []byte
	// token is where the unfinished number, literal or character of a string starts in text.
	token int
	// returned is the length of text in the last value.
	returned int
}

// Add reads a piece, and returns the document so far, or nil if that has grown too little since the last
// value. A string appears as far as it has come. A number, a literal or a key appears once it is whole.
func (c *Completer) Add(piece string) json.RawMessage {
	for i := 0; i < len(piece) && c.state != afterDocument; i++ {
		if !c.read(piece[i]) {
			*c = Completer{} // it was prose with a bracket in it
			c.read(piece[i])
		}
	}
	grown := c.whole - c.returned
	if grown == 0 || grown < c.returned/growth && c.state != afterDocument {
		return nil
	}
	c.returned = c.whole
	value := append(make([]byte, 0, c.whole+1+len(c.closers)), c.text[:c.whole]...)
	if c.state == inString {
		value = append(value, '"')
	}
	for i := len(c.closers) - 1; i >= 0; i-- {
		value = append(value, c.closers[i])
	}
	return value
}

// read takes one byte, and reports whether JSON allows it there.
func (c *Completer) read(b byte) bool {
	switch {
	case c.state == beforeDocument:
		return b != '{' && b != '[' || c.beginValue(b)
	case c.state == inKey || c.state == inString:
		return c.readString(b)
	case c.state == inScalar:
		return c.readScalar(b)
	case isSpace(b):
	case b == c.closer() && (c.state == afterValue || c.last() == '{' || c.last() == '['):
		c.closers = c.closers[:len(c.closers)-1]
		c.push(b, afterValue)
		c.whole = len(c.text)
		if len(c.closers) == 0 {
			c.state = afterDocument
		}
	case c.state == beforeValue:
		return c.beginValue(b)
	case c.state == beforeKey && b == '"':
		c.push(b, inKey)
	case c.state == beforeColon && b == ':', c.state == afterValue && b == ',' && c.closer() == ']':
		c.push(b, beforeValue)
	case c.state == afterValue && b == ',':
		c.push(b, beforeKey)
	default:
		return false
	}
	return true
}

func (c *Completer) beginValue(b byte) bool {
	switch b {
	case '{':
		c.closers = append(c.closers, '}')
		c.push(b, beforeKey)
	case '[':
		c.closers = append(c.closers, ']')
		c.push(b, beforeValue)
	case '"':
		c.push(b, inString)
	default:
		c.state, c.token = inScalar, len(c.text)
		return c.readScalar(b)
	}
	c.whole = len(c.text)
	return len(c.closers) <= maxDepth
}

func (c *Completer) readScalar(b byte) bool {
	if strings.IndexByte("0123456789+-.eEtrufalsn", b) >= 0 {
		c.text = append(c.text, b)
		return true
	}
	if !json.Valid(c.text[c.token:]) {
		return false
	}
	c.state, c.whole = afterValue, len(c.text)
	return c.read(b)
}

func (c *Completer) readString(b byte) bool {
	c.text = append(c.text, b)
	char := c.text[c.token:]
	switch {
	case b < ' ':
		return false
	case char[0] == '"' && c.state == inKey:
		c.state = beforeColon
		return true
	case char[0] == '"':
		c.state, c.whole = afterValue, len(c.text)
		return true
	case char[0] == '\\':
		if len(char) == 1 || char[1] == 'u' && len(char) < len(`\u0000`) {
			return true
		}
		if !json.Valid([]byte(`"` + string(char) + `"`)) {
			return false
		}
	case !utf8.FullRune(char):
		return true
	case !utf8.Valid(char):
		return false
	}
	c.token = len(c.text)
	if c.state == inString && !isHighSurrogate(char) {
		c.whole = len(c.text)
	}
	return true
}

func (c *Completer) push(b byte, next state) {
	c.text = append(c.text, b)
	c.state, c.token = next, len(c.text)
}

func (c *Completer) closer() byte { return c.closers[len(c.closers)-1] }

func (c *Completer) last() byte { return c.text[len(c.text)-1] }

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\t' || b == '\r' }

// isHighSurrogate reports whether an escape is the first half of a character.
func isHighSurrogate(char []byte) bool {
	return len(char) == len(`\u0000`) && (char[2] == 'd' || char[2] == 'D') && strings.IndexByte("89abAB", char[3]) >= 0
}
