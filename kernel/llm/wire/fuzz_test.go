package wire

import (
	"bytes"
	"fmt"
	"testing"
)

func FuzzEventsIgnoreWhereReadsFall(f *testing.F) {
	f.Add([]byte("\uFEFF: ping\r\n\r\nevent: e\r\ndata: {\"a\":\r\ndata: 1}\r\n\r\ndata: [DONE]\r\n"), uint8(0))
	f.Add([]byte("data: {}\ndata: [1]\rerror: {\"message\":\"no\"}\n"), uint8(2))
	f.Add([]byte("{\n\"choices\": []\n}"), uint8(5))
	f.Add([]byte("data: {}\r\n"), uint8(0))
	f.Fuzz(func(t *testing.T, stream []byte, step uint8) {
		read := func(most int) (seen string) {
			var events Events
			source := bytes.NewReader(stream)
			events.open(readerFunc(func(p []byte) (int, error) { return source.Read(p[:min(len(p), most)]) }))
			defer events.close()
			for {
				data, err := events.Next()
				if err != nil {
					return fmt.Sprint(seen, err, events.Done)
				}
				seen += fmt.Sprintf("%q %v\n", data, Decode(data, new(any)) == nil)
			}
		}
		if split, whole := read(1+int(step)), read(len(stream)+1); split != whole {
			t.Errorf("got %s\nin pieces, and whole %s", split, whole)
		}
	})
}
