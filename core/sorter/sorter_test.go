package sorter

import (
	"bytes"
	"cmp"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/tuning"
)

type row struct{ key, order, value string }

// Blocks arrive out of place, as they do from several hosts.
func blocksOf(r *rand.Rand, rows []row) io.Reader {
	var blocks [][]byte
	for some := range slices.Chunk(rows, 100) {
		data := make([]byte, record.BlockHeader)
		for _, row := range some {
			data = record.Append(data, []byte(row.key), []byte(row.order), []byte(row.value))
		}
		record.Block{Place: uint32(len(blocks)), Records: uint32(len(some)), Size: uint32(len(data) - record.BlockHeader)}.Put(data)
		blocks = append(blocks, data)
	}
	r.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	return bytes.NewReader(bytes.Join(blocks, nil))
}

func randomRows(r *rand.Rand) []row {
	text := func(length, variety int) string {
		b := make([]byte, length)
		for i := max(length-variety, 0); i < length; i++ {
			b[i] = "\x00\x01a\xff"[r.IntN(4)]
		}
		return string(b)
	}
	keys := make([]string, []int{1, 30, 400, 9000}[r.IntN(4)])
	shortest, variety := []int{0, 6, 14, 300}[r.IntN(4)], 1+r.IntN(20)
	for i := range keys {
		keys[i] = text(shortest+r.IntN(5), variety)
	}
	rows, order, orderVariety := make([]row, r.IntN(6000)), []int{0, 1, 4, 8, 12, 20}[r.IntN(6)], 1+r.IntN(12)
	for i := range rows {
		rows[i] = row{keys[r.IntN(len(keys))], text(order, orderVariety), strconv.Itoa(i)}
	}
	return rows
}

func drain(t *testing.T, s *Sorter) (rows []row) {
	t.Helper()
	for {
		w, err := s.Next()
		if err != nil {
			t.Fatal(err)
		} else if len(w.Entries) == 0 {
			return rows
		}
		for _, e := range w.Entries {
			key, order, value := record.Fields(w.Data, int(e.At))
			if e.SameKey() != (len(rows) > 0 && rows[len(rows)-1].key == string(key)) {
				t.Fatalf("record %d is in the wrong group", len(rows))
			}
			rows = append(rows, row{string(key), string(order), string(value)})
		}
	}
}

func TestAgreesWithAStableSort(t *testing.T) {
	var counters counter.Shared
	for _, share := range []int{64 * mem.KiB, 700 * mem.KiB, 16 * mem.MiB} {
		area := mem.NewBuffer(share, mem.NewOverdraft(func() error { return nil }))
		s, r := New(area, tuning.Tuning{}.OnThisHost(), scratch.NewSpace(scratch.Dir{Path: t.TempDir()}), &counters), rand.New(rand.NewPCG(1, uint64(share)))
		for round := range 100 {
			rows := randomRows(r)
			if err := s.Load(blocksOf(r, rows), bucket.Cuts{Partitions: 1}, nil); err != nil {
				t.Fatal(err)
			}
			slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.order, b.order)) })
			if !slices.EqualFunc(drain(t, s), rows, func(got, want row) bool {
				return got.key == want.key && got.value == want.value && strings.HasPrefix(got.order, want.order)
			}) {
				t.Fatalf("round %d in %d bytes is out of order", round, share)
			}
		}
		s.Reset()
		area.Free()
	}
	if counters.Drain()[counter.InterimMerges] == 0 {
		t.Error("no merge had several levels")
	}
}
