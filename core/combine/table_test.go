package combine

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/mem"
)

func TestSumsLikeAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ limit, keys, mostEmitted int }{{64 * mem.MiB, 20_000, 25_000}, {64 * mem.KiB, 20_000, 200_000}, {mem.MiB, 1 << 40, 200_000}} {
		got, want, emitted := map[string]int32{}, map[string]int32{}, 0
		table := NewTable(c.limit, func(a, b int32) int32 { return a + b }, func(key []byte, n int32) { got[string(key)] += n; emitted++ }, func(err error) { t.Fatal(err) })
		add := TextAdder[string](table)
		for i := range 200_000 {
			n := r.IntN(c.keys)
			key := strings.TrimLeft(strconv.Itoa(n), "0") + strings.Repeat("\x00", n%23)
			if n%1000 == 1 {
				key += strings.Repeat("x", maxKey)
			}
			add(key, int32(i%7))
			want[key] += int32(i % 7)
		}
		table.Flush()
		table.Close()
		if !maps.Equal(got, want) || emitted > c.mostEmitted || table.Added() != 200_000 {
			t.Errorf("%+v: %d keys for %d, in %d records", c, len(got), len(want), emitted)
		}
	}
}

func TestStepsAsideWhenKeysDoNotRepeat(t *testing.T) {
	emitted := 0
	table := NewTable(64*mem.KiB, func(a, _ int) int { return a }, func([]byte, int) { emitted++ }, func(err error) { t.Fatal(err) })
	defer table.Close()
	for i := 0; emitted == 0; i++ {
		table.Add(strconv.Itoa(i), 0)
	}
	before := emitted
	for range 2 * batchSize {
		table.Add("same", 0)
	}
	if emitted-before < batchSize {
		t.Errorf("only %d records passed through", emitted-before)
	}
}
