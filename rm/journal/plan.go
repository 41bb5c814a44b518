package journal

import (
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
)

// Identify returns a stage's Identity.
func Identify(s plan.Stage) string {
	splits := xxh3.New()
	for _, leg := range s.Legs {
		for _, split := range leg.Splits {
			_, _ = fmt.Fprint(splits, split.Bytes, len(split.Data), ":") // a hash takes all
			_, _ = splits.Write(split.Data)
		}
	}
	return fmt.Sprintf("%s %x", s.Shape(), splits.Sum64())
}

// NewPlan describes a stage's work.
func NewPlan(s plan.Stage, work *plan.Work) *Plan {
	p := &Plan{
		Identity: Identify(s), Holds: s.HoldsOutput(), First: !slices.ContainsFunc(s.Legs, func(l plan.Leg) bool { return l.From != 0 }),
		Bytes: work.Bytes, Buckets: work.Buckets, SampleKeys: work.SampleKeys, Tasks: make([]Task, len(work.Tasks)),
	}
	for i, t := range work.Tasks {
		p.Tasks[i] = Task{t.Index, make([]Piece, len(t.Pieces))}
		for j, piece := range t.Pieces {
			span := piece.Span
			p.Tasks[i].Pieces[j] = Piece{
				piece.Leg, piece.Place, piece.Bucket, piece.Bytes, piece.Hosts, piece.Pinned,
				span.File.Host, span.File.Path, span.Start, span.End, piece.From, piece.To,
			}
		}
	}
	return p
}

// Work is the reverse of NewPlan, for a stage of the same Identity and the same inputs.
func (p *Plan) Work(s plan.Stage, inputs map[string][]input.File) *plan.Work {
	type name struct{ host, path string }
	files := map[name]input.File{}
	for _, leg := range s.Legs {
		if leg.Source == plan.Files {
			for _, f := range inputs[leg.Input] {
				files[name{f.Host, f.Path}] = f
			}
		}
	}
	firsts := map[int]uint32{} // each leg's first place
	for _, t := range p.Tasks {
		for _, piece := range t.Pieces {
			if first, seen := firsts[piece.Leg]; !seen || piece.Place < first {
				firsts[piece.Leg] = piece.Place
			}
		}
	}
	work := &plan.Work{Bytes: p.Bytes, Buckets: p.Buckets, SampleKeys: p.SampleKeys}
	for _, stored := range p.Tasks {
		t := plan.Task{Index: stored.Index}
		for _, from := range stored.Pieces {
			piece := plan.Piece{
				Leg: from.Leg, Place: from.Place, Bucket: from.Bucket, Bytes: from.Bytes, Hosts: from.Hosts, Pinned: from.Pinned,
				Span: input.Span{File: files[name{from.Host, from.Path}], Start: from.Start, End: from.End}, From: from.From, To: from.To,
			}
			if leg := s.Legs[from.Leg]; leg.Source == plan.Custom {
				piece.Data = leg.Splits[from.Place-firsts[from.Leg]].Data
			}
			t.Pieces, t.Bytes = append(t.Pieces, piece), t.Bytes+piece.Bytes
		}
		work.Tasks = append(work.Tasks, t)
	}
	return work
}
