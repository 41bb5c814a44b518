package merge

import (
	"fmt"
	"testing"
)

func TestMergesSmallestFirstAndEndsFull(t *testing.T) {
	var runs []Run
	for _, size := range []int64{50, 1, 9, 2, 8, 30, 3, 7} {
		runs = append(runs, Run{End: size})
	}
	var merges [][]int64
	last, err := Shorten(runs, 3, func(runs []Run) (merged Run, _ error) {
		merges = append(merges, nil)
		for _, run := range runs {
			merges[len(merges)-1], merged.End = append(merges[len(merges)-1], run.size()), merged.End+run.size()
		}
		return merged, nil
	})
	if got := fmt.Sprint(merges, last, err); got != "[[1 2] [3 3 7] [8 9 13]] [{0 30} {0 30} {0 50}] <nil>" {
		t.Error(got)
	}
}
