package task

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/record"
)

// EachPiece calls do for each of the current pieces.
func (t *Thread) EachPiece(do func(plan.Piece)) {
	for _, p := range t.pieces {
		t.enter(p)
		do(p)
	}
}

// EachBatch calls do with each batch of records in the current spans, less those skipped.
func (t *Thread) EachBatch(format input.Format, skips plan.Allowance, do func(*input.Batch)) {
	if t.reader == nil {
		t.reader = input.NewReader(t.buffer, t.Budget().Record)
	}
	done, where := t.Context().Done(), func() string { return t.Batch.Position() }
	t.EachPiece(func(p plan.Piece) {
		before, records := t.consumed, 0
		var head *input.Head
		t.Check(t.runner.shelf.Read(t.reader, p.Span, p.Place, format, func(b *input.Batch) {
			select {
			case <-done:
				t.Fail(context.Cause(t.Context()))
			default:
			}
			if b.Head != head {
				head = b.Head
				t.Check(t.result.Headers.Agree(t.stage.Legs[p.Leg].Input, HeaderOf(b)))
			}
			t.Batch, t.Where, t.consumed = b, where, before+b.Consumed
			if !format.Unchecked && head.CanBeFlawed() {
				t.skipFlawed(b, skips)
			}
			if records += len(b.Records); len(b.Records) > 0 {
				do(b)
			}
			t.Batch, t.Where = nil, nil
		}))
		t.consumed = before + p.Bytes
		t.Count(counter.InputRecords, int64(records))
		t.Count(counter.InputBytes, p.Bytes)
	})
}

// EachStored calls do with each block of records in the current pieces.
func (t *Thread) EachStored(do func(records []byte)) {
	t.EachPiece(func(p plan.Piece) {
		from := t.stage.Legs[p.Leg].From
		// The records may have moved since the piece was planned.
		feed := t.Env().Fetch(t.ctx, from, p.From, p.To, t.held(from).Homes[p.From:p.To])
		t.eachBlock(feed, func(b record.Block) []byte {
			t.Check(t.area.Grow(max(int(b.Size), min(batchBytes*4, t.area.Share()))))
			t.consumed += int64(b.Size)
			return t.area.Bytes[:b.Size]
		}, do)
		t.area.Repay()
	})
}

func (t *Thread) eachBlock(feed io.ReadCloser, room func(record.Block) []byte, do func(records []byte)) {
	defer feed.Close()
	blocks := record.BlockReader{Reader: feed}
	for {
		block, err := blocks.Next()
		if err == io.EOF {
			return
		}
		t.Check(err)
		records := room(block)
		t.Check(blocks.Records(records))
		do(records)
	}
}

func (t *Thread) held(stage int) *plan.Held {
	_, held := t.runner.lookUp(stage)
	if held == nil {
		t.Fail(errors.New("side data was used after its release"))
	}
	return held
}

// StoredBytes is the size of what a stage stored.
func (t *Thread) StoredBytes(stage int) int64 { return kvbuffer.TotalBytes(t.held(stage).Sizes) }

// AllStored gathers all the blocks of records that a stage stored, in order.
func (t *Thread) AllStored(stage int) [][]byte {
	type placed struct {
		place   uint32
		records []byte
	}
	var blocks []placed
	t.eachBlock(t.Env().Fetch(t.ctx, stage, 0, len(t.held(stage).Sizes), nil), func(b record.Block) []byte {
		blocks = append(blocks, placed{b.Place, make([]byte, b.Size)})
		return blocks[len(blocks)-1].records
	}, func([]byte) {})
	slices.SortStableFunc(blocks, func(a, b placed) int { return cmp.Compare(a.place, b.place) })
	all := make([][]byte, len(blocks))
	for i, b := range blocks {
		all[i] = b.records
	}
	return all
}
