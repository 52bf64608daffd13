package session_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"mofa/kernel/session"
)

const header = `{"key":"a/b","created_at":"2026-01-02T03:04:05.000000006+00:00","metadata":{"n":3}}` + "\n"

func TestABadLineIsReportedByItsNumber(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "the file is empty",
		`{"role":"user","content":"x"}`: "line 1: it should be the header",
		header + "\n{":                  "line 3 is not one whole JSON object",
		`{"key":"k","created_at":"2026-01-02 03:04:05"}`: "not a time with a zone",
		header + `{"role":"user"}`:                       `line 2: a message needs "role" and "content"`,
		header + strings.Repeat("[", 500):                "line 2: the JSON is nested",
	} {
		if _, _, err := session.ReadJSONL(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestTimesAsProgramsPrintThem(t *testing.T) {
	times := []string{"2026-01-02T04:04:05.5+01:00", "2026-01-02 03:04:05.500000+00:00", "2026-01-02T04:04:05.5+0100"}
	for _, written := range times {
		s, _, err := session.ReadJSONL(strings.NewReader(`{"key":"k","created_at":"` + written + `"}`))
		if err != nil || !s.Created.Equal(time.Date(2026, 1, 2, 3, 4, 5, 5e8, time.UTC)) {
			t.Errorf("%s gives %v, %v", written, s, err)
		}
	}
}

func FuzzSessionFilesReadBack(f *testing.F) {
	f.Add(header + `{"role":"critic","content":"a\nb","timestamp":"2026-01-02T03:04:05Z"}` + "\r\n\r\n" +
		`{"content":"","role":"user"}`)
	f.Add(`{"key":"k","metadata":null}`)
	f.Fuzz(func(t *testing.T, text string) {
		s, messages, err := session.ReadJSONL(strings.NewReader(text))
		if err != nil {
			return
		}
		for _, m := range messages {
			s.AddMessage(m)
		}
		var written bytes.Buffer
		if s.WriteJSONL(&written) != nil {
			return // a time that has no form in UTC
		}
		again, read, err := session.ReadJSONL(&written)
		if err != nil || again.Name != s.Name || len(read) != len(messages) || len(again.Meta) != len(s.Meta) {
			t.Fatalf("got %+v, %v", again, err)
		}
		for i, m := range read {
			if m.Role != messages[i].Role || m.Content != messages[i].Content || !m.Time.Equal(messages[i].Time) {
				t.Errorf("message %d is %+v", i, m)
			}
		}
	})
}
