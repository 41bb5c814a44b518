// Package merge merges sorted runs of records.
package merge

import (
	"cmp"
	"slices"
)

// Run is a sorted stretch of a spill file. Its records differ in key or order,
// from each other and from those of the runs that it is merged with, unless
// they are to be combined.
type Run struct{ Start, End int64 }

func (r Run) size() int64 { return r.End - r.Start }

// Shorten merges runs with the given function until at most fanIn remain. It
// takes the smallest first, and the first time just enough of them for every
// later merge to be full, which is the order that moves the fewest bytes.
func Shorten(runs []Run, fanIn int, merge func([]Run) (Run, error)) ([]Run, error) {
	bySize := func(a, b Run) int { return cmp.Compare(a.size(), b.size()) }
	slices.SortStableFunc(runs, bySize)
	for take := (len(runs)-2)%(fanIn-1) + 2; len(runs) > fanIn; take = fanIn {
		merged, err := merge(runs[:take])
		if err != nil {
			return nil, err
		}
		runs = runs[take:]
		at, _ := slices.BinarySearchFunc(runs, merged, bySize)
		runs = slices.Insert(runs, at, merged)
	}
	return runs, nil
}
