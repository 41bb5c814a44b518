// Command join writes events by user, with and without joining them to their user's count.
package main

import (
	"bytes"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("group", group), mr.NewJob("join", join)) }

func byUser[V any](p *mr.Plan, value func(rest mr.View) V) mr.Pairs[mr.View, V] {
	return mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(mr.View, V)) error {
		user, rest, _ := bytes.Cut(line, []byte{'\t'})
		emit(user, value(rest))
		return nil
	})
}

func events(p *mr.Plan) mr.Pairs[mr.View, mr.View] {
	return byUser(p, func(rest mr.View) mr.View { return rest })
}

func group(p *mr.Plan) error {
	events(p).GroupByKey().Pairs().WriteText()
	return nil
}

func join(p *mr.Plan) error {
	counts := byUser(p, func(mr.View) int64 { return 1 }).GroupByKey().Combine(mr.Sum).Pairs()
	mr.Join(events(p), counts).WriteText()
	return nil
}
