package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Aggregator reduces the values of one key, as a class of Hadoop's aggregate package does.
type Aggregator struct {
	Add    func(value string) error
	Report func() string
}

// NewAggregator returns the one for a key of the form Function:id, and the id.
func NewAggregator(key string, maxUnique int64) (a Aggregator, id string, err error) {
	function, id, found := strings.Cut(key, ":")
	switch name := strings.ToLower(function); {
	case !found:
		err = fmt.Errorf("aggregate needs keys of the form Function:id, not %.100q", key)
	case name == "longvaluesum":
		a = longs(0, func(a, b int64) int64 { return a + b })
	case name == "longvaluemax":
		a = longs(math.MinInt64, func(a, b int64) int64 { return max(a, b) })
	case name == "longvaluemin":
		a = longs(math.MaxInt64, func(a, b int64) int64 { return min(a, b) })
	case name == "doublevaluesum":
		a = doubleSum()
	case name == "stringvaluemax":
		a = extreme(1)
	case name == "stringvaluemin":
		a = extreme(-1)
	case name == "uniqvaluecount":
		a = unique(maxUnique)
	case name == "valuehistogram":
		a = histogram()
	default:
		err = fmt.Errorf("aggregate has no function %.100q", function)
	}
	return a, id, err
}

func longs(total int64, fold func(a, b int64) int64) Aggregator {
	return Aggregator{func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		total = fold(total, n)
		return err
	}, func() string { return strconv.FormatInt(total, 10) }}
}

func doubleSum() Aggregator {
	var sum float64
	return Aggregator{func(value string) error {
		f, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if sum += f; errors.Is(err, strconv.ErrRange) {
			return nil
		}
		return err
	}, func() string { return string(AppendJavaFloat(nil, sum, 64)) }}
}

// extreme compares in the order of UTF-16.
func extreme(sign int) Aggregator {
	var best []uint16
	seen := false
	return Aggregator{func(value string) error {
		if units := utf16.Encode([]rune(value)); !seen || slices.Compare(units, best) == sign {
			best, seen = units, true
		}
		return nil
	}, func() string { return string(utf16.Decode(best)) }}
}

func unique(most int64) Aggregator {
	seen := map[string]bool{}
	return Aggregator{func(value string) error {
		if int64(len(seen)) <= most && !seen[value] {
			seen[strings.Clone(value)] = true
		}
		return nil
	}, func() string { return strconv.Itoa(len(seen)) }}
}

func histogram() Aggregator {
	totals := map[string]int64{}
	return Aggregator{func(item string) (err error) {
		count := int64(1)
		if tab := strings.LastIndexByte(item, '\t'); tab >= 0 {
			count, err = strconv.ParseInt(item[tab+1:], 10, 64)
			item = item[:tab]
		}
		totals[strings.Clone(item)] += count
		return err
	}, func() string {
		counts := slices.Sorted(maps.Values(totals))
		var sum int64
		for _, count := range counts {
			sum += count
		}
		n, squares := len(counts), 0.0
		mean := float64(sum) / float64(n)
		for _, count := range counts {
			squares += float64((float64(count) - mean) * (float64(count) - mean)) // the conversion forbids fusing
		}
		return fmt.Sprintf("%d\t%d\t%d\t%d\t%s\t%s", n, counts[0], counts[n/2], counts[n-1],
			AppendJavaFloat(nil, mean, 64), AppendJavaFloat(nil, math.Sqrt(squares/float64(n)), 64))
	}}
}
