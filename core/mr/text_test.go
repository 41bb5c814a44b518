package mr

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTextHelpersAgreeWithTheStandardLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	random := func(length int, pieces ...string) (text string) {
		for range r.IntN(length) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text
	}
	for range 20_000 {
		text := random(40, " ", "\t", "\v", "\r", "a", "é", "\x00", "word", strings.Repeat("long", 20))
		if got := slices.Collect(Words(text)); !slices.Equal(got, strings.Fields(text)) {
			t.Fatalf("the words of %q are not %q", text, got)
		}
		fields, want := make([]string, r.IntN(9)), strings.Split(text, "\t")
		if n := Fields(fields, text, '\t'); !slices.Equal(fields[:n], want[:min(len(want), len(fields))]) {
			t.Fatalf("the fields of %q are not %q", text, fields[:n])
		}
		digits := random(2, "-", "+", " ") + random(21, "0", "1", "7", "9") + random(2, ":", "/", "\xb0", "\xfa", "", "", "", "5")
		n, err := strconv.ParseInt(digits, 10, 64)
		if got, ok := ParseInt(digits); ok != (err == nil) || ok && got != n {
			t.Fatalf("%q is not %d, %v", digits, got, ok)
		}
	}
}
