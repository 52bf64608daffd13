package clip

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mofa/kernel/secret"
)

// fill writes text in pieces of random size.
func fill(random *rand.Rand, b *Buffer, text string) *Buffer {
	for text != "" {
		size := min(len(text), 1+random.IntN(1<<random.IntN(21)))
		b.Add(text[:size])
		text = text[size:]
	}
	return b
}

func TestTheEndsAndTheSizeAreTrue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var numbers strings.Builder
	for n := range 500_000 {
		fmt.Fprintln(&numbers, n)
	}
	for _, size := range []int{0, 130, 131, margin, 2*margin + 130, 2*margin + 131, 4 * margin, numbers.Len()} {
		text := numbers.String()[:size]
		want := text
		if size > 130 {
			want = fmt.Sprintf("%s\n[output cut: %d of %d bytes are left out here]\n%s",
				text[:100], size-130, size, text[size-30:])
		}
		b := fill(random, New(100, 30, &secret.Set{}), text)
		if got := b.String(); got != want {
			t.Errorf("%d bytes gave %q, want %q", size, got, want)
		}
		if held := cap(b.head) + cap(b.tail); held > 8*margin {
			t.Errorf("%d bytes are held of %d", held, size)
		}
	}
}

func TestNoCutShowsAPartOfASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		key := "<<<" + strings.Repeat("S \n", 1+random.IntN(1<<random.IntN(15))) + ">"
		gap := strings.Repeat(".", random.IntN(1<<random.IntN(10)))
		copies := 2 + random.IntN(4*margin)/len(key+gap)
		text := strings.Repeat(".", random.IntN(100)) + strings.Repeat(key+gap, copies)
		secrets := &secret.Set{}
		secrets.AddPassword("KEY", key)
		got := secrets.Mask(fill(random, New(random.IntN(5000), random.IntN(5000), secrets), text).String())
		if strings.ContainsAny(got, "<S>") {
			t.Fatalf("a secret of %d bytes in a text of %d shows in %q", len(key), len(text), got)
		}
	}
}
