package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"
)

// maxEvent leaves room for the Responses API, whose last event repeats the whole reply.
const maxEvent = 32 << 20

var buffers = sync.Pool{New: func() any { return new([readBuffer]byte) }}

// Events reads server-sent events (https://html.spec.whatwg.org/multipage/server-sent-events.html),
// and the departures from them that model servers are known for.
type Events struct {
	// Done says that the stream ended with [DONE].
	Done bool

	lines    *bufio.Scanner
	buffer   *[readBuffer]byte
	data     []byte
	started  bool // a line that is not blank has been read
	again    bool // the scanner's line belongs to the next event
	afterCR  bool
	searched int // how much of an unfinished line is known to hold no line end
}

func (e *Events) open(body io.Reader) {
	e.buffer = buffers.Get().(*[readBuffer]byte)
	e.lines = bufio.NewScanner(body)
	e.lines.Buffer(e.buffer[:], maxEvent)
	e.lines.Split(e.splitLine)
}

func (e *Events) close() {
	if e.buffer != nil {
		buffers.Put(e.buffer)
	}
}

// splitLine ends a line at LF, CRLF or CR.
func (e *Events) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if e.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, e.searched)
	end := len(data)
	if i := bytes.IndexByte(data[from:], '\n'); i >= 0 {
		end = from + i
	}
	if i := bytes.IndexByte(data[from:end], '\r'); i >= 0 {
		end = from + i
	}
	switch {
	case end < len(data):
		e.searched, e.afterCR = 0, data[end] == '\r'
		return end + 1, data[start:end], nil
	case atEOF && start < end:
		e.searched = 0
		return end, data[start:], nil
	case atEOF:
		e.searched = 0
		return end, nil, nil
	}
	e.searched = end
	return 0, nil, nil
}

// Next returns the data of the next event, on one line and valid until the next call. Its error
// is [io.EOF] after the last. A body that is plain JSON counts as one event.
func (e *Events) Next() ([]byte, error) {
	e.data = e.data[:0]
	for count := 0; !e.Done && (e.again || e.lines.Scan()); {
		line := e.lines.Bytes()
		e.again = false
		if !e.started {
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
			e.started = len(line) > 0
			if e.started && (line[0] == '{' || line[0] == '[' || line[0] == '<') {
				return e.document(line)
			}
		}
		if len(line) == 0 && count > 0 {
			return e.data, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch {
		case len(value) == 0 || string(field) != "data" && string(field) != "error":
		case count == 1 && valid(e.data): // the server left out the blank line
			e.again = true
			return e.data, nil
		case string(field) == "error":
			return nil, Reported(value)
		case string(value) == "[DONE]":
			e.Done = true
		case len(e.data)+len(value) > maxEvent:
			return nil, tooLarge("an event", maxEvent)
		default:
			count++
			if count > 1 {
				e.data = append(e.data, ' ')
			}
			e.data = append(e.data, value...)
		}
	}
	if err := e.failure(); err != nil {
		return nil, err
	}
	switch {
	case len(e.data) == 0:
		return nil, io.EOF
	case !valid(e.data):
		return nil, ErrCut
	}
	return e.data, nil
}

// document reads a body that turns out not to be a stream.
func (e *Events) document(first []byte) ([]byte, error) {
	if first[0] == '<' {
		return nil, &fault{
			what:   "answered with a web page",
			advice: "Check the base URL, and any proxy or sign-in page on the way",
		}
	}
	e.data = append(e.data, first...)
	return e.rest()
}

// rest returns all that is left of the body, on one line.
func (e *Events) rest() ([]byte, error) {
	for e.lines.Scan() {
		e.data = append(append(e.data, ' '), e.lines.Bytes()...)
		if len(e.data) > maxEvent {
			return nil, tooLarge("an event", maxEvent)
		}
	}
	return e.data, e.failure()
}

func (e *Events) failure() error {
	err := e.lines.Err()
	switch {
	case e.Done:
		return nil
	case errors.Is(err, bufio.ErrTooLong):
		return tooLarge("an event", maxEvent)
	}
	return err
}
