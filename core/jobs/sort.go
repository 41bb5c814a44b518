package jobs

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/mr"
)

func sortLines(p *mr.Plan) error {
	fields, separator := mr.Arg(p, "key", ""), mr.Arg(p, "field_separator", "\t")
	numeric, order := mr.Arg(p, "numeric", false), lineOrder{mr.Arg(p, "reverse", false), mr.Arg(p, "unique", false)}
	if separator = strings.Replace(separator, `\t`, "\t", 1); len(separator) != 1 {
		return mr.BadArg("field_separator", "must be one ASCII character")
	}
	cut, err := fieldCutter(fields, separator[0])
	switch {
	case err != nil:
		return err
	case numeric:
		sortBy(p, order, func(line mr.View) (number, error) { return parseNumber(cut(line)) })
	case fields != "":
		sortBy(p, order, func(line mr.View) (mr.View, error) { return cut(line), nil })
	case order.reverse:
		sortWhole(p, order, func(line mr.View) mr.Desc[mr.View] { return mr.Desc[mr.View]{Value: line} })
	default:
		sortWhole(p, order, func(line mr.View) mr.View { return line })
	}
	return nil
}

type lineOrder struct{ reverse, unique bool }

func sortWhole[K any](p *mr.Plan, order lineOrder, key func(mr.View) K) {
	sorted(order, mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(K, mr.None)) error {
		emit(key(line), mr.None{})
		return nil
	})).WriteText()
}

func sortBy[K any](p *mr.Plan, order lineOrder, key func(mr.View) (K, error)) {
	if !order.reverse {
		writeValues(p, order, key)
		return
	}
	writeValues(p, order, func(line mr.View) (mr.Desc[K], error) {
		k, err := key(line)
		return mr.Desc[K]{Value: k}, err
	})
}

func writeValues[K any](p *mr.Plan, order lineOrder, key func(mr.View) (K, error)) {
	keyed := mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(K, mr.View)) error {
		k, err := key(line)
		if err != nil {
			return mr.Malformed(err)
		}
		emit(k, line)
		return nil
	})
	mr.Map(sorted(order, keyed), func(_ *mr.Task, pair mr.Pair[K, mr.View], emit func(mr.View, mr.None)) error {
		emit(pair.Value, mr.None{})
		return nil
	}).WriteText()
}

func sorted[K, V any](order lineOrder, pairs mr.Pairs[K, V]) mr.Pairs[K, V] {
	groups := pairs.GroupByKey().TotalOrder()
	if !order.unique {
		return groups.Pairs()
	}
	return mr.Reduce(groups, func(_ *mr.Task, key K, values *mr.Values[V], emit func(K, V)) error {
		first, _ := values.Next()
		emit(key, first)
		return nil
	})
}

var fieldRange = lazy.Regexp(`^([1-9]\d{0,5})(?:-([1-9]\d{0,5}))?$`)

// fieldCutter returns what cuts fields such as "2" or "2-4" from a line.
func fieldCutter(fields string, separator byte) (func(mr.View) mr.View, error) {
	if fields == "" {
		return func(line mr.View) mr.View { return line }, nil
	}
	var first, last int
	if bounds := fieldRange().FindStringSubmatch(fields); bounds != nil {
		first, _ = strconv.Atoi(bounds[1])
		last, _ = strconv.Atoi(cmp.Or(bounds[2], bounds[1]))
	}
	if first == 0 || last < first {
		return nil, mr.BadArg("key", `must be a field's number, from 1, or a range such as "2-4"`)
	}
	return func(line mr.View) mr.View {
		start, end := len(line), -1
		for field := 1; field <= last && end < len(line); field++ {
			if field == first {
				start = end + 1
			}
			if n := bytes.IndexByte(line[end+1:], separator); n >= 0 {
				end += 1 + n
			} else {
				end = len(line)
			}
		}
		return line[start:end]
	}, nil
}

// number sorts an empty field first, and keeps apart integers that are one float.
type number struct {
	Present  bool
	Rounded  float64
	Residual int16
}

func parseNumber(text mr.View) (number, error) {
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return number{}, nil
	}
	if !bytes.ContainsAny(text, ".eE") {
		if n, ok := mr.ParseInt(text); ok {
			rounded := float64(n)
			// Unsigned, the difference holds even where n rounds up to 2^63.
			residual := int16(uint64(n) - uint64(int64(min(rounded, 0))) - uint64(max(rounded, 0)))
			return number{true, rounded, residual}, nil
		}
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return number{}, fmt.Errorf("the key %.100q is not a number", []byte(text))
	}
	return number{true, f, 0}, nil
}
