package replay_test

import (
	"bytes"
	"strings"
	"testing"

	"mofa/kernel/replay"
)

func FuzzRecordingsReadBack(f *testing.F) {
	f.Add(`{"request":"r","slot":1,"model":"m","time":"2026-01-02T03:04:05Z","reply":{"message":{"role":"assistant","content":"a"}}}` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := replay.File{}
		if file.Read(strings.NewReader(text)) != nil {
			return
		}
		for _, recordings := range file {
			lines, _ := replay.Encode(recordings)
			again := replay.File{}
			if err := again.Read(bytes.NewReader(lines)); err != nil {
				t.Fatalf("%q: %v", lines, err)
			}
			for _, recording := range recordings {
				if again.Find(recording.Match, false) == nil {
					t.Errorf("%q has lost %+v", lines, recording.Match)
				}
			}
		}
	})
}
