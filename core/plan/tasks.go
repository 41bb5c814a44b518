package plan

import (
	"cmp"
	"slices"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
)

const (
	// A task's size is the input over tasksPerSlot for each thread, within
	// bounds: small enough to even out the end, large enough to hide its messages.
	tasksPerSlot = 32
	minTask      = 256 * mem.KiB
	maxTask      = 128 * mem.MiB
	// A task starts a block in every bucket. With many threads there are fewer tasks, so that those blocks are not tiny.
	fewTasks, ampleTask, leastTasksPerSlot = 256, 4 * mem.MiB, 4
	// Where each task sets something up, such as a process, there are fewer.
	wholeTasksPerSlot = 6
	minWholeTask      = 64 * mem.KiB
	// Where each task makes a file, there are fewer still.
	fileTasksPerSlot = 2
	minFileTask      = 4 * mem.MiB
	maxFileTask      = 512 * mem.MiB
	// openCost is what opening a file is worth in bytes read.
	openCost = 8 * mem.KiB

	// pilotBuckets is the least number of pilots in held data.
	pilotBuckets = 16

	// Held data is read in pieces of about a bucket, and at most this many.
	minPiece  = mem.MiB
	maxPieces = 4096

	// MaxSplits is the most pieces that `split_size` may cut an input into.
	MaxSplits = 1 << 24
)

// Context is what cutting a stage depends on.
type Context struct {
	Inputs map[string][]input.File
	Held   map[int]*Held
	// Hosts has the host of each thread, those of one host together.
	Hosts []string
	// Slots is the number of threads in all containers.
	Slots     int
	Bucketing Bucketing
	// SplitSize, unless zero, is the size of a task that reads files.
	SplitSize int64
}

// Cut divides a stage into tasks.
func (c Context) Cut(s Stage) Work {
	var work Work
	for _, leg := range s.Legs {
		work.Bytes += c.legBytes(leg)
	}
	size := min(max(work.Bytes/int64(c.Slots*tasksPerSlot), minTask), maxTask)
	if s.Sink == ToShuffle {
		size = max(size, min(work.Bytes/fewTasks, ampleTask, work.Bytes/int64(c.Slots*leastTasksPerSlot)))
	}
	if slices.ContainsFunc(s.Legs, func(l Leg) bool { return l.Whole }) {
		size = min(max(work.Bytes/int64(c.Slots*wholeTasksPerSlot), minWholeTask), maxTask)
	}
	if s.Sink == ToOutput {
		size = min(max(work.Bytes/int64(c.Slots*fileTasksPerSlot)+1, minFileTask), maxFileTask)
	}
	var pieces []Piece
	for i, leg := range s.Legs {
		first := len(pieces)
		pieces = append(pieces, c.pieces(s, leg, size)...)
		for j := first; j < len(pieces); j++ {
			pieces[j].Leg, pieces[j].Place = i, uint32(j)
		}
	}
	work.Tasks = append(c.pilotTasks(pieces), c.pack(s, pieces, size)...)
	for i := range work.Tasks {
		work.Tasks[i].Index = i
	}
	if s.Sink == ToStore {
		work.Buckets = numberBuckets(work.Tasks, max(work.Bytes/maxPieces, minPiece))
	}
	if s.Sink == ToOutput && s.Reduces() {
		slices.SortStableFunc(work.Tasks, func(a, b Task) int { return cmp.Compare(b.Bytes, a.Bytes) })
	}
	interleaveLarge(work.Tasks)
	work.SampleKeys = sampleKeys(s, work.Bytes, c.Slots, c.Bucketing)
	return work
}

func (c Context) legBytes(leg Leg) (n int64) {
	switch leg.Source {
	case Files:
		for _, f := range c.Inputs[leg.Input] {
			n += f.Size
		}
	case Custom:
		for _, s := range leg.Splits {
			n += s.Bytes
		}
	case Shuffled, Stored:
		n = kvbuffer.TotalBytes(c.Held[leg.From].Sizes)
	}
	return n
}

func (c Context) pieces(s Stage, leg Leg, size int64) (pieces []Piece) {
	pilots := s.Sink == ToShuffle && !leg.Whole
	switch held := c.Held[leg.From]; {
	case leg.Source == Files:
		return c.spans(s, leg, cmp.Or(c.SplitSize, size), pilots)
	case leg.Source == Custom:
		for _, split := range leg.Splits {
			pieces = append(pieces, Piece{Bytes: split.Bytes, Hosts: split.Hosts, Data: split.Data})
		}
		return pieces
	case leg.Source == Stored:
		for i, size := range held.Sizes {
			if size.Records > 0 {
				pieces = append(pieces, Piece{From: i, To: i + 1, Bytes: size.Bytes, Hosts: held.Homes[i : i+1]})
			}
		}
	case leg.Whole || s.Sink == ToOutput:
		return held.parts()
	default:
		pieces = held.bucketRuns(0, len(held.Sizes), min(size, max(kvbuffer.TotalBytes(held.Sizes)/maxPieces, minPiece)))
	}
	if count := min(len(pieces)/4, max(pilotBuckets, c.Slots)); pilots {
		for i := range count {
			pieces[(2*i+1)*len(pieces)/(2*count)].pilot = true
		}
	}
	return pieces
}

// parts returns one piece for each part. Those of a total order are cut only
// now, when the size of every bucket is known.
func (h *Held) parts() []Piece {
	pieces := make([]Piece, h.Parts)
	left, at := kvbuffer.TotalBytes(h.Sizes), 0
	for i := range pieces {
		p := &pieces[i]
		p.From = at
		switch share := left / int64(h.Parts-i); {
		case !h.Total:
			at += h.Cuts.Ranges()
		case i == h.Parts-1:
			at = len(h.Sizes)
		default:
			for taken := int64(0); at < len(h.Sizes) && (taken == 0 || taken+h.Sizes[at].Bytes/2 < share); at++ {
				taken += h.Sizes[at].Bytes
			}
		}
		p.To, p.Bytes = at, kvbuffer.TotalBytes(h.Sizes[p.From:at])
		left -= p.Bytes
	}
	return pieces
}

// PartSizes returns the size of each part of a shuffle.
func (h *Held) PartSizes() (sizes []kvbuffer.Size) {
	for _, p := range h.parts() {
		var size kvbuffer.Size
		for _, more := range h.Sizes[p.From:p.To] {
			size.Add(more)
		}
		sizes = append(sizes, size)
	}
	return sizes
}

// bucketRuns cuts the buckets [from, to) into runs of about size bytes, none empty.
func (h *Held) bucketRuns(from, to int, size int64) (pieces []Piece) {
	run := Piece{From: from}
	for at := from; at < to; at++ {
		run.To, run.Bytes = at+1, run.Bytes+h.Sizes[at].Bytes
		if run.Bytes >= size || run.To == to && run.Bytes > 0 {
			pieces, run = append(pieces, run), Piece{From: at + 1}
		}
	}
	return pieces
}

// pilotTasks deals the pilots out so that every thread can have a task of them,
// on the host that holds them.
func (c Context) pilotTasks(pieces []Piece) (tasks []Task) {
	var hosts []string
	byHost := map[string][]Piece{}
	for _, p := range pieces {
		if host := cmp.Or(p.Hosts...); p.pilot {
			if byHost[host] == nil {
				hosts = append(hosts, host)
			}
			byHost[host] = append(byHost[host], p)
		}
	}
	for _, host := range hosts {
		hands := make([]Task, min(max(c.Slots/len(hosts), 1), len(byHost[host])))
		for i, p := range byHost[host] {
			hands[i%len(hands)].add(p)
		}
		tasks = append(tasks, hands...)
	}
	return tasks
}

func (t *Task) add(p Piece) { t.Pieces, t.Bytes = append(t.Pieces, p), t.Bytes+p.Bytes }

// pack joins neighbouring pieces into tasks of about the given size.
func (c Context) pack(s Stage, pieces []Piece, size int64) (tasks []Task) {
	var weight int64
	for _, p := range pieces {
		if p.pilot {
			continue
		}
		leg, limit, cost := s.Legs[p.Leg], size, p.Bytes
		switch {
		case leg.Source == Custom, leg.Apart, p.Pinned, leg.Source == Shuffled && (leg.Whole || s.Sink == ToOutput):
			limit = -1
		case leg.Source == Files:
			limit, cost = cmp.Or(c.SplitSize, size), max(p.Span.Weight(), openCost)
		}
		n := len(tasks)
		if n == 0 || weight+cost > limit || tasks[n-1].Pieces[0].Leg != p.Leg || tasks[n-1].Pieces[0].Pinned || !slices.Equal(tasks[n-1].Hosts(), p.Hosts) {
			tasks, weight = append(tasks, Task{}), 0
		}
		tasks[len(tasks)-1].add(p)
		weight += cost
	}
	return tasks
}

// numberBuckets gives each run of about size bytes within a task its own bucket.
func numberBuckets(tasks []Task, size int64) (buckets int) {
	for _, task := range tasks {
		filled := size
		for i := range task.Pieces {
			if filled >= size {
				buckets, filled = buckets+1, 0
			}
			task.Pieces[i].Bucket = uint32(buckets - 1)
			filled += task.Pieces[i].Bytes
		}
	}
	return buckets
}
