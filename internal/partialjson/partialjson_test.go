package partialjson_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mofa/internal/partialjson"
)

var prefixes = map[string]string{
	``:                            ``,
	`Sure`:                        ``,
	`{`:                           `{}`,
	`{"na`:                        `{}`,
	`{"name": `:                   `{}`,
	`{"name": "`:                  `{"name":""}`,
	`{"name": "Zoë`:               `{"name":"Zoë"}`,
	"[\"Zo\xc3":                   `["Zo"]`,
	`["a\`:                        `["a"]`,
	`["a\"]`:                      `["a\"]"]`,
	`["a\u00e`:                    `["a"]`,
	`["a\ud83d`:                   `["a"]`,
	`["a\ud83d\ude00`:             `["a\ud83d\ude00"]`,
	`{"a": 12`:                    `{}`,
	`{"a": -1.5e3,`:               `{"a":-1.5e3}`,
	`[true, nul`:                  `[true]`,
	`{"a": [{"b": [], "c": {}}, `: `{"a":[{"b":[],"c":{}}]}`,
	"```json\n{\"a\": 1}\n``` [":  `{"a":1}`,
	`See [this]: {"a": "b`:        `{"a":"b"}`,
	`[1,]`:                        ``,
	`{"a":}`:                      ``,
}

func TestPrefixes(t *testing.T) {
	for prefix, want := range prefixes {
		if got := new(partialjson.Completer).Add(prefix); string(got) != want {
			t.Errorf("%s gave %s, want %s", prefix, got, want)
		}
	}
}

func TestTheValuesAreLinearInTheText(t *testing.T) {
	text := "[" + strings.Repeat(`{"word":"some text"},`, 50_000) + "1]"
	var c partialjson.Completer
	var last []byte
	total, count := 0, 0
	for piece := range slices.Chunk([]byte(text), 4) {
		if value := c.Add(string(piece)); value != nil {
			last, total, count = value, total+len(value), count+1
		}
	}
	if total > 35*len(text) || count < 200 || string(last) != text {
		t.Errorf("%d bytes gave %d values of %d bytes in all, the last of %d", len(text), count, total, len(last))
	}
}

func FuzzCompleter(f *testing.F) {
	for prefix, whole := range prefixes {
		f.Add([]byte(prefix), uint8(0))
		f.Add([]byte(whole), uint8(2))
	}
	f.Fuzz(func(t *testing.T, text []byte, size uint8) {
		var c partialjson.Completer
		var last []byte
		for piece := range slices.Chunk(text, int(size)+1) {
			if value := c.Add(string(piece)); value != nil {
				last = value
				if !json.Valid(value) || !utf8.Valid(value) {
					t.Fatalf("%q gave %q", text, value)
				}
			}
		}
		var want bytes.Buffer
		if json.Compact(&want, text) != nil || !utf8.Valid(text) || len(text) > 400 { // a longer one may be too deep
			return
		}
		if first := want.Bytes()[0]; (first == '{' || first == '[') && !bytes.Equal(last, want.Bytes()) {
			t.Fatalf("%q ended as %q", text, last)
		}
	})
}
