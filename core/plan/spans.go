package plan

import (
	"cmp"
	"slices"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
)

const (
	// Pilots are pieces from all over the input that run first, so that the cuts
	// come from real map output and yet suit sorted input too.
	sliver        = 16 * mem.KiB
	sliverSpacing = 2 * mem.MiB
	fewSlivers    = 128

	// A span of a compressed file should unpack into a thread's buffer.
	maxPackedSpan = 8 * mem.MiB
)

func pieceOf(f input.File, start, end int64) Piece {
	return Piece{Span: input.Span{File: f, Start: start, End: end}, Bytes: end - start, Hosts: f.Hosts()}
}

func (c Context) spans(s Stage, leg Leg, size int64, pilots bool) (pieces []Piece) {
	if leg.LikeHadoop {
		return hadoopSplits(c.Inputs[leg.Input], size, leg.OwnsEnd)
	}
	pieces = make([]Piece, 0, len(c.Inputs[leg.Input])+fewSlivers)
	total, before := c.legBytes(leg), int64(0)
	spacing := max(total/int64(max(fewSlivers, 4*c.Slots)), sliverSpacing)
	untilSliver := spacing / 2
	if !pilots || total < 4*sliverSpacing {
		untilSliver = total
	}
	for _, f := range c.Inputs[leg.Input] {
		switch before += f.Size; {
		case leg.Unsplit || leg.Apart && f.Size == 0:
			pieces = append(pieces, pieceOf(f, 0, f.Size))
			continue
		case f.Compressed():
			pieces = append(pieces, c.packedSpans(s, f, size, before-f.Size, total)...)
			continue
		}
		for at := int64(0); at < f.Size; {
			length, pilot := min(size-at%size, f.Size-at, untilSliver), untilSliver == 0
			if pilot {
				length, untilSliver = min(sliver, f.Size-at), spacing
			}
			pieces = append(pieces, pieceOf(f, at, at+length))
			pieces[len(pieces)-1].pilot = pilot
			at, untilSliver = at+length, untilSliver-length
		}
	}
	return pieces
}

// packedSpans splits a compressed file only if it is too large for one thread. Every
// host that reads some of it unpacks all before that, so it goes to as few as its
// share of the input calls for.
func (c Context) packedSpans(s Stage, f input.File, size, before, total int64) (pieces []Piece) {
	large := c.Slots > 1 && f.Size > total/int64(2*c.Slots)
	switch {
	case c.SplitSize > 0:
	case !large:
		size = f.Size
	case s.Sink == ToOutput:
		size /= input.UsualRatio
	default:
		size = min(max(size/input.UsualRatio, minWholeTask), maxPackedSpan)
	}
	hosts := f.Hosts()
	if hosts == nil && len(c.Hosts) > 0 && f.Size > size {
		slot := func(at int64) int { return min(int(float64(at)/float64(total)*float64(len(c.Hosts))), len(c.Hosts)-1) }
		hosts = slices.Compact(slices.Clone(c.Hosts[slot(before) : slot(before+f.Size-1)+1]))
	}
	for at := int64(0); at < f.Size; at += size {
		p := pieceOf(f, at, min(at+size, f.Size))
		p.Hosts, p.Pinned = hosts, f.Size > size && hosts != nil
		p.large = large && p.Pinned
		pieces = append(pieces, p)
	}
	return pieces
}

// interleaveLarge starts the tasks of large compressed files first, and by turns, so
// that each file has a thread unpacking it.
func interleaveLarge(tasks []Task) {
	progress := func(t Task) float64 {
		if p := &t.Pieces[0]; p.large {
			return float64(p.Span.Start) / float64(p.Span.File.Size)
		}
		return 1
	}
	if slices.ContainsFunc(tasks, func(t Task) bool { return t.Pieces[0].large }) {
		slices.SortStableFunc(tasks, func(a, b Task) int { return cmp.Compare(progress(a), progress(b)) })
	}
}

// hadoopSplits lets a file's last split be a tenth larger, and puts the largest first.
func hadoopSplits(files []input.File, size int64, ownsEnd bool) (pieces []Piece) {
	for _, f := range files {
		at := int64(0)
		for ; !f.Compressed() && float64(f.Size-at) > 1.1*float64(size); at += size {
			pieces = append(pieces, pieceOf(f, at, at+size))
		}
		pieces = append(pieces, pieceOf(f, at, f.Size))
	}
	slices.SortStableFunc(pieces, func(a, b Piece) int { return cmp.Compare(b.Bytes, a.Bytes) })
	for i := range pieces {
		if span := &pieces[i].Span; ownsEnd {
			span.Start, span.End = span.Start+min(span.Start, 1), min(span.End+1, span.File.Size)
		}
	}
	return pieces
}
