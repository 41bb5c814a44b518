package mr

import (
	"errors"
	"iter"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/task"
)

// group is the records of the current key.
type group struct {
	cursor *task.Cursor
	task   *Task
	// untouched means that not even the first record has been taken.
	untouched bool
	// number counts the groups, so that Values notices a new one.
	number int64
	// side is that of the last record taken, in a co-group.
	side byte
}

func (g *group) more() bool { return g.untouched || g.cursor.SameKey() }

func (g *group) skip() {
	g.untouched = false
	g.cursor.Skip()
}

// take returns the value of the next record, or its order.
func (g *group) take(inOrder bool) ([]byte, bool) {
	c := g.cursor
	if !g.untouched && (len(c.Entries) == 0 || !c.Entries[0].SameKey()) && !c.SameKey() {
		return nil, false
	}
	_, order, value, end := record.Bounds(c.Data, int(c.Entries[0].At))
	if g.skip(); inOrder {
		return c.Data[order:value:value], true
	}
	return c.Data[value:end:end], true
}

// Values is the values of one key. They are streamed, so there may be any number.
// Reading only some of them is fine.
type Values[V any] struct {
	*group
	decoder *codec.Decoder[V]
	inOrder bool
	// only, unless zero, is the side of a co-group that this reads.
	only  byte
	ended int64 // the last group that was read to its end
}

var errLeftAfterRight = errors.New("a co-group's left values must be read before its right ones")

// Next returns the next value, or false if none is left.
func (v *Values[V]) Next() (value V, ok bool) {
	if v.only != 0 && !v.seekSide() {
		return value, false
	}
	encoded, ok := v.take(v.inOrder)
	if !ok {
		return value, false
	}
	return v.decoder.Decode(encoded), true
}

func (v *Values[V]) seekSide() bool {
	if v.side > v.only {
		v.task.check(errLeftAfterRight)
	}
	for v.side = v.only; v.more(); v.skip() {
		if _, order, _ := v.cursor.Peek(); order[0] >= v.only {
			return order[0] == v.only
		}
	}
	return false
}

// All yields the values that have not been read. Ranging over them again after
// the last is an error: to go through them twice, collect them in a slice.
func (v *Values[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) {
		if v.ended == v.number {
			v.task.check(errReadTwice)
		}
		for {
			value, ok := v.Next()
			if !ok {
				v.ended = v.number
				return
			}
			if !yield(value) {
				return
			}
			// Those of the key that are at hand need none of Next's checks.
			for c := v.cursor; v.only == 0 && len(c.Entries) > 0 && c.Entries[0].SameKey(); {
				_, start, value, end := record.Bounds(c.Data, int(c.Entries[0].At))
				if c.Entries = c.Entries[1:]; v.inOrder {
					value, end = start, value
				}
				if !yield(v.decoder.Decode(c.Data[value:end:end])) {
					return
				}
			}
		}
	}
}
