package simd

import (
	"bytes"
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

func TestRecordLoopsAgreeWithTheirTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		bounds, buckets := []uint32{0}, make([]uint32, random.IntN(40))
		for i := range buckets {
			bounds, buckets[i] = append(bounds, bounds[i]+1+random.Uint32N(130)), random.Uint32N(3)
		}
		data := make([]byte, bounds[len(buckets)]+Block)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		if got, want := Digest(data, bounds, buckets), digestPortable(&data[0], &bounds[0], unsafe.SliceData(buckets), len(buckets)); got != want {
			t.Fatalf("digest of %v: got %x, want %x", bounds, got, want)
		}
		const room = 700
		cursors := []Cursor{{0, room, 0}, {room, room, 0}, {2 * room, room, 0}}
		twins, memory, want := slices.Clone(cursors), make([]byte, 3*room), make([]byte, 3*room)
		n := scatterPortable(&want[0], &twins[0], &data[0], &bounds[0], unsafe.SliceData(buckets), len(buckets))
		if got := Scatter(memory, cursors, data, bounds, buckets); got != n || !slices.Equal(cursors, twins) {
			t.Fatalf("scattered %d to %v, want %d to %v", got, cursors, n, twins)
		}
		for i, c := range cursors {
			if !slices.Equal(memory[i*room:c.At], want[i*room:c.At]) {
				t.Fatalf("bucket %d differs", i)
			}
		}
	}
}

// Journals of every release hold digests.
func TestDigestIsFrozen(t *testing.T) {
	const text = "Journals hold digests, so this value may never change."
	data := append([]byte(text), bytes.Repeat([]byte{'?'}, Block)...)
	if got := Digest(data, []uint32{0, 8, uint32(len(text))}, []uint32{7, 0}); got != 0x48bcc0b65dcaf0ed {
		t.Errorf("got %#x", got)
	}
}
