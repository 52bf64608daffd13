package replay

import (
	"bytes"
	"strings"
	"testing"

	"mofa/kernel/run"
	"mofa/kernel/session"
)

func FuzzRecordingsReadBack(f *testing.F) {
	f.Add(`{"request":"r","slot":1,"model":"m","time":"2026-01-02T03:04:05Z",` +
		`"reply":{"message":{"role":"assistant","content":"a"}}}` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		var file File
		if file.Read(strings.NewReader(text)) != nil {
			return
		}
		for _, lines := range file.byRequest {
			for _, l := range lines {
				wanted := run.Reuse{Key: run.Key{Request: l.Request, Slot: l.Slot, Model: l.Model}}
				written, _ := new(File).Missing([]session.Recording{*file.Find(wanted, true)})
				var again File
				if err := again.Read(bytes.NewReader(written)); err != nil || again.Find(wanted, false) == nil {
					t.Errorf("%q has lost %+v: %v", written, wanted.Key, err)
				}
			}
		}
	})
}
