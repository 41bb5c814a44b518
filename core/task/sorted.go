package task

import (
	"context"
	"io"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/sorter"
)

// unit is a range of buckets that is fetched and sorted in one go.
type unit struct {
	from, to       int
	bytes, records int64
}

// unitSize is the footprint to aim for: what stays in cache if all is at hand,
// and more if it comes in pieces from many hosts or spills, so that each of
// those is worth a request.
func (t *Thread) unitSize(held *plan.Held) int64 {
	const worthARequest = 64 * mem.KiB
	return min(max(int64(held.Reads)*worthARequest, int64(t.runner.tuned.BucketSize/2)), int64(t.area.Share()))
}

// units cuts a piece of a shuffle into units, none of them empty.
func (t *Thread) units(p plan.Piece, held *plan.Held) (units []unit) {
	limit, footprint := t.unitSize(held), int64(0)
	for at := p.From; at < p.To; at++ {
		size := held.Sizes[at]
		if size.Records == 0 {
			continue
		}
		more := sorter.Footprint(size.Bytes, size.Records)
		if footprint += more; len(units) == 0 || footprint > limit {
			units, footprint = append(units, unit{from: at}), more
		}
		last := &units[len(units)-1]
		last.to, last.bytes, last.records = at+1, last.bytes+size.Bytes, last.records+size.Records
	}
	return units
}

// feeds hands out units in order, with the fetches of the next few started.
type feeds struct {
	ctx   context.Context
	env   Env
	stage int
	units []unit
	next  int
	depth int
	ahead []io.ReadCloser
}

func (t *Thread) newFeeds(stage int, p plan.Piece, held *plan.Held) feeds {
	return feeds{ctx: t.ctx, env: t.Env(), stage: stage, units: t.units(p, held), depth: t.runner.tuned.Fetches}
}

func (f *feeds) take() (u unit, feed io.ReadCloser) {
	for _, u := range f.units[f.next+len(f.ahead) : min(f.next+1+f.depth, len(f.units))] {
		f.ahead = append(f.ahead, f.env.Fetch(f.ctx, f.stage, u.from, u.to, nil))
	}
	u, feed = f.units[f.next], f.ahead[0]
	f.next, f.ahead = f.next+1, f.ahead[1:]
	return u, feed
}

func (f *feeds) close() {
	for _, feed := range f.ahead {
		_ = feed.Close() // unwanted
	}
	f.next, f.ahead = len(f.units), nil
}

// EachSorted calls do with a cursor over each stretch of the current pieces of a
// shuffle, until it returns false. No key spans two stretches.
func (t *Thread) EachSorted(do func(*Cursor) bool) {
	from := t.stage.Legs[t.Piece.Leg].From
	upstream, held := t.runner.lookUp(from)
	var combine sorter.CombineFunc
	if upstream.Combine != nil {
		combine = upstream.Combine()
	}
	wanted := true
	sort := func(u unit, feed io.ReadCloser) {
		t.Check(context.Cause(t.Context()))
		t.Check(t.sorter.Load(feed, held.Cuts, combine))
		t.consumed += u.bytes
		t.cursor = Cursor{thread: t, reach: int(min(u.bytes/u.records, maxReach))}
		t.keyRun.begin(upstream, held, u.from)
		wanted = do(&t.cursor)
		t.keyRun.end()
		t.Where = nil
		t.sorter.Reset()
	}
	if t.unit != nil {
		if t.unit.feed != nil {
			sort(t.unit.unit, t.unit.feed)
		}
		return
	}
	t.EachPiece(func(p plan.Piece) {
		f := t.newFeeds(from, p, held)
		defer f.close()
		for wanted && f.next < len(f.units) {
			func() {
				u, feed := f.take()
				defer feed.Close()
				sort(u, feed)
			}()
		}
	})
}
