package task

import (
	"bytes"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
)

const (
	// A key is hot from so many records, and this share of its shuffle's.
	minHotRecords = 100
	minHotShare   = 0.02
	maxHotKey     = 4 * mem.KiB
)

// HotKey is one with a large share of a shuffle.
type HotKey struct {
	// Key is in words.
	Key string
	// Stage is the one that made the shuffle.
	Stage, Part int
	Records     int64
}

// keyRun measures runs of equal keys from one sorted record in every few.
type keyRun struct {
	key            []byte
	records, least int64
	stage, part    int
	describe       func([]byte) string
	found          []HotKey
}

func (r *keyRun) begin(upstream *Stage, held *plan.Held, bucket int) {
	if r.stage != upstream.ID {
		var all int64
		for _, size := range held.Sizes {
			all += size.Records
		}
		r.stage, r.describe, r.least = upstream.ID, upstream.Describe, max(int64(minHotShare*float64(all)), minHotRecords)
	}
	r.part = bucket / held.Cuts.Ranges()
}

// sample lets a key stand for some records.
func (r *keyRun) sample(key []byte, records int) {
	if !bytes.Equal(key, r.key) {
		if r.end(); len(key) > maxHotKey {
			return
		}
		r.key = append(r.key, key...)
	}
	r.records += int64(records)
}

func (r *keyRun) end() {
	if r.records >= r.least && r.describe != nil {
		r.found = append(r.found, HotKey{r.describe(r.key), r.stage, r.part, r.records})
	}
	r.key, r.records = r.key[:0], 0
}

func (r *keyRun) take() (found []HotKey) {
	found, r.found = r.found, nil
	return found
}
