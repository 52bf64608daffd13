package wire

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Events come out the same whatever the line ends and comments, and wherever the reads fall.
func TestEventsSurviveAnyFraming(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 3000 {
		var want []string
		stream, end := pick("", "\uFEFF"), pick("\n", "\r\n", "\r")
		for i := range random.IntN(6) {
			want = append(want, fmt.Sprintf(`{"n": %d}`, i))
			stream += pick("", ": ping"+end+end, "event: e"+end, "data:"+end+end) +
				"data:" + pick("", " ") + `{"n":` + pick(" ", end+"data: ") + fmt.Sprint(i, "}") + end + end
		}
		source := strings.NewReader(stream + pick("", "data: [DONE]"+end+end+"data: {}"+end+end))
		var events Events
		events.open(readerFunc(func(p []byte) (int, error) { return source.Read(p[:min(len(p), 1+random.IntN(9))]) }))
		var got []string
		data, err := events.Next()
		for ; err == nil; data, err = events.Next() {
			got = append(got, string(data))
		}
		events.close()
		if !errors.Is(err, io.EOF) || !slices.Equal(got, want) {
			t.Fatalf("%q gave %q and %v", stream, got, err)
		}
	}
}
