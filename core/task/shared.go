package task

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
)

// sharedPart is a part whose units any idle thread of the container may reduce.
// Each holds its output back until the units before it have written theirs.
type sharedPart struct {
	stage   *Stage
	attempt plan.Attempt

	mu       sync.Mutex
	changed  sync.Cond
	feeds    feeds
	turn     int // the unit that may write
	working  int
	counters counter.Set
	hotKeys  []HotKey
	err      error

	// These belong to whoever has the turn.
	stream *output.Stream
	staged output.Staged
}

// sharedUnit is a thread's current unit of a sharedPart.
type sharedUnit struct {
	unit
	part  *sharedPart
	index int
	feed  io.ReadCloser // nil for the only unit of an empty part
}

// sharePart reduces a part with whatever help there is.
func (t *Thread) sharePart(p plan.Piece) {
	r, from := t.runner, t.stage.Legs[p.Leg].From
	_, held := r.lookUp(from)
	part := &sharedPart{stage: t.stage, attempt: t.Attempt, counters: t.counters}
	part.changed.L = &part.mu
	part.feeds = t.newFeeds(from, p, held)
	if len(part.feeds.units) == 0 {
		part.working++
		t.reduceUnit(&sharedUnit{part: part})
	}
	r.offer(part)
	for u := part.claim(); u != nil; u = part.claim() {
		t.reduceUnit(u)
	}
	r.withdraw(part)
	part.mu.Lock()
	for part.working > 0 {
		part.changed.Wait()
	}
	part.mu.Unlock()
	t.counters, t.result.HotKeys = part.counters, part.hotKeys
	if part.stream != nil {
		part.staged = t.endStream(part.stream, part.staged)
	}
	t.Check(part.err)
	t.addStaged(part.staged)
}

func (r *Runner) offer(part *sharedPart) {
	r.mu.Lock()
	r.shared = append(r.shared, part)
	r.mu.Unlock()
	for range min(len(part.feeds.units), len(r.threads)) - 1 {
		select {
		case r.Offers <- struct{}{}:
		default:
		}
	}
}

func (r *Runner) withdraw(part *sharedPart) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shared = slices.DeleteFunc(r.shared, func(p *sharedPart) bool { return p == part })
}

// Help reduces one unit of another slot's part, and reports whether there was
// one. The slot must have no open batch, which holds in a stage that writes output.
func (r *Runner) Help(slot int) bool {
	r.mu.Lock()
	parts := slices.Clone(r.shared)
	r.mu.Unlock()
	for i := range parts {
		if u := parts[(slot+i)%len(parts)].claim(); u != nil {
			r.threads[slot].reduceUnit(u)
			return true
		}
	}
	return false
}

func (p *sharedPart) claim() *sharedUnit {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.feeds.next == len(p.feeds.units) {
		return nil
	}
	u := &sharedUnit{part: p, index: p.feeds.next}
	u.unit, u.feed = p.feeds.take()
	p.working++
	return u
}

func (t *Thread) reduceUnit(u *sharedUnit) {
	p := u.part
	t.unit, t.counters = u, counter.Set{}
	t.setContext(p.feeds.ctx)
	err := t.guard(func() {
		t.bind(p.stage, p.attempt)
		t.runPieces(p.attempt.Task.Pieces)
	})
	if t.unit, t.failure = nil, nil; u.feed != nil {
		_ = u.feed.Close() // only read
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counters.Merge(t.counters)
	p.hotKeys = append(p.hotKeys, t.keyRun.take()...)
	if p.working--; err == nil {
		p.turn++
	} else if p.err == nil {
		p.err = err
		p.feeds.close()
	}
	p.changed.Broadcast()
}

var errOtherUnit = errors.New("another unit of the part failed")

// awaitTurn waits until the thread's unit, if it has one, may write.
func (t *Thread) awaitTurn() {
	if t.unit == nil {
		return
	}
	p := t.unit.part
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.turn != t.unit.index && p.err == nil {
		p.changed.Wait()
	}
	if p.err != nil {
		t.Fail(errOtherUnit)
	}
}

func (u *sharedUnit) hasTurn() bool {
	u.part.mu.Lock()
	defer u.part.mu.Unlock()
	return u.part.turn == u.index
}
