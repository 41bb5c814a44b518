// Command structs has one job twice: with struct keys and values, and with bytes
// packed by hand. It finds each user's first and last time for each action and week.
package main

import (
	"encoding/binary"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("structs", structs), mr.NewJob("packed", packed)) }

func parse(line string) (user, action string, at int64) {
	var fields [3]string
	mr.Fields(fields[:], line, '\t')
	at, _ = mr.ParseInt(fields[1])
	return fields[0], fields[2], at
}

type key struct {
	User   string
	Action string
	Week   int32
}

type value struct {
	At     int64
	Length int32
}

type summary struct{ First, Last, Bytes int64 }

func (s *summary) add(at, length int64) {
	if s.Bytes == 0 {
		s.First = at
	}
	s.First, s.Last, s.Bytes = min(s.First, at), max(s.Last, at), s.Bytes+length
}

const week = 7 * 24 * 3600

func structs(p *mr.Plan) error {
	events := mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(key, value)) error {
		user, action, at := parse(line)
		emit(key{user, action, int32(at / week)}, value{at, int32(len(line))})
		return nil
	})
	mr.Reduce(events.GroupByKey(), func(_ *mr.Task, k key, values *mr.Values[value], emit func(key, summary)) error {
		var s summary
		for v := range values.All() {
			s.add(v.At, int64(v.Length))
		}
		emit(k, s)
		return nil
	}).WriteText()
	return nil
}

func packed(p *mr.Plan) error {
	be := binary.BigEndian
	events := mr.MapWith(mr.Lines(p), func(*mr.Task) (mr.MapFunc[string, mr.View, mr.View], error) {
		var k, v []byte
		return func(_ *mr.Task, line string, emit func(mr.View, mr.View)) error {
			user, action, at := parse(line)
			k = be.AppendUint32(append(append(append(k[:0], user...), '\t'), action...), uint32(at/week))
			v = be.AppendUint32(be.AppendUint64(v[:0], uint64(at)), uint32(len(line)))
			emit(k, v)
			return nil
		}, nil
	})
	type printed = mr.Pair[mr.View, uint32]
	mr.Reduce(events.GroupByKey(), func(_ *mr.Task, k mr.View, values *mr.Values[mr.View], emit func(printed, summary)) error {
		var s summary
		for v := range values.All() {
			s.add(int64(be.Uint64(v)), int64(be.Uint32(v[8:])))
		}
		emit(printed{Key: k[:len(k)-4], Value: be.Uint32(k[len(k)-4:])}, s)
		return nil
	}).WriteText()
	return nil
}
