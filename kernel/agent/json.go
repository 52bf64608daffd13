package agent

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
)

// Marshal returns v as compact JSON, with <, > and & left alone.
func Marshal(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return out.Bytes()[:out.Len()-1], nil // without the newline
}

// Encode is [Marshal] for a value that is known to be encodable. It panics on any other.
func Encode(v any) json.RawMessage {
	encoded, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}

// IsObject reports whether valid JSON is an object.
func IsObject(value []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(value), []byte("{")) }

// Members yields the names and values of a valid JSON object in their written order, which a map
// would lose. It yields nothing for any other value.
func Members(object []byte) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		decoder := json.NewDecoder(bytes.NewReader(object))
		if open, _ := decoder.Token(); open != json.Delim('{') {
			return
		}
		for decoder.More() {
			key, _ := decoder.Token() // after an error, Decode fails too
			name, _ := key.(string)
			var value json.RawMessage
			if decoder.Decode(&value) != nil || !yield(name, value) {
				return
			}
		}
	}
}

// Literals yields the start and the end of each string, key and number in valid JSON.
func Literals(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(data); {
			end := start + 1
			switch c := data[start]; {
			case c == '"':
				end = stringEnd(data, end)
			case c == '-' || c >= '0' && c <= '9':
				for end < len(data) && strings.IndexByte("0123456789+-.eE", data[end]) >= 0 {
					end++
				}
			default:
				start++
				continue
			}
			if !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// stringEnd returns the offset after the quote that closes the string whose text starts at from.
func stringEnd(data []byte, from int) int {
	for end := from; ; {
		quote := bytes.IndexByte(data[end:], '"')
		if quote < 0 {
			return len(data)
		}
		end += quote + 1
		text := data[from : end-1]
		if backslashes := len(text) - len(bytes.TrimRight(text, `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

// NestsDeeper reports whether JSON, which need not be valid, is nested more than limit deep.
func NestsDeeper(text []byte, limit int) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			if depth > limit {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}
