package simd

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
)

// The texts end at every distance from the end of a page.
func TestAgreesWithThePortableTwin(t *testing.T) {
	const members = " \t\n\r"
	set, random := NewSet(members), rand.New(rand.NewPCG(1, 1))
	text := make([]byte, 3*4096)
	for i := range text {
		if text[i] = byte(random.Uint32()); random.IntN(1+i/500) == 0 {
			text[i] = members[random.IntN(len(members))]
		}
	}
	for start := range len(text) - 200 {
		window := text[start:][:random.IntN(200)]
		var want []uint32
		for i, c := range window {
			if strings.IndexByte(members, c) >= 0 {
				want = append(want, uint32(7+i))
			}
		}
		got := make([]uint32, len(window)+PositionSlack)
		if got = got[:set.Positions(got, window, 7)]; !slices.Equal(got, want) {
			t.Fatalf("positions in %q: got %v, want %v", window, got, want)
		}
		if got, want := set.Mask(mem.String(window)), maskPortable(set, unsafe.SliceData(window), len(window)); got != want {
			t.Fatalf("mask of %q: got %x, want %x", window, got, want)
		}
	}
}
