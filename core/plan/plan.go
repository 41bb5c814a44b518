// Package plan describes a job's stages as plain data, and cuts them into tasks.
// It does no I/O.
package plan

import (
	"fmt"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
)

// MaxParts is the most parts that a shuffle can have. Each costs every thread
// an open chunk.
const MaxParts = 1 << 16

// Source is where a leg's records come from.
type Source int

// The sources.
const (
	Files    Source = iota // one of the job's inputs
	Custom                 // splits that an input format made
	Shuffled               // an earlier stage's shuffle, sorted
	Stored                 // an earlier stage's stored records, as they were written
)

// Sink is where a stage's records go.
type Sink int

// The sinks.
const (
	ToShuffle Sink = iota
	ToStore
	ToOutput
	ToDriver
)

// Leg is one source of a stage, with the functions fused onto it.
type Leg struct {
	Source Source
	Input  string  // for Files
	Splits []Split // for Custom
	From   int     // for Shuffled and Stored: the stage
	// Whole means that the leg keeps state across records, so it must see whole
	// parts and is not cut into slivers.
	Whole bool
	// Ungrouped means that it takes a shuffle's records one by one.
	Ungrouped bool
	Cutting
}

// Cutting changes how files are dealt to tasks.
type Cutting struct {
	// Unsplit makes one piece of each file, even an empty one.
	Unsplit bool
	// Apart keeps files from sharing a task.
	Apart bool
	// LikeHadoop makes the splits that Hadoop does, in its order.
	LikeHadoop bool
	// OwnsEnd gives such a split the line that starts just where it ends.
	OwnsEnd bool
}

// Need is what each task of a stage takes, beyond the engine's own memory.
type Need struct {
	CPUs   int
	Memory int64
}

// Fit is how many such tasks run at once in a container. A quarter of its memory stays with the engine.
func (n Need) Fit(cpus int, memory int64) int {
	return int(min(int64(cpus/max(n.CPUs, 1)), memory/4*3/max(n.Memory, 1)))
}

// Allowance is how far a counter of tolerated faults may go.
type Allowance struct {
	Counter, Key string
	Most         int64
}

// Check returns an error, which shows the latest fault, if there have been too many.
func (a Allowance) Check(count int64, latest error) error {
	switch {
	case count <= a.Most:
		return nil
	case a.Most == 0:
		return latest
	}
	return fmt.Errorf("`%s` is %d, and this is one more: %w", a.Key, a.Most, latest)
}

// Split is a unit of a custom input.
type Split struct {
	Bytes int64
	Hosts []string
	Data  []byte
}

// Stage is all the work between two shuffles.
type Stage struct {
	ID   int
	Legs []Leg
	Sink Sink
	// Parts is the number of parts of a shuffle; with Total they are key ranges.
	Parts int
	Total bool
	// Spread means that no reader needs a key's records together, and Combines that they are combined.
	Spread, Combines bool
	Need             Need
	// Side means that any later task may read the output, until it is dropped.
	Side bool
	// Fleeting means that the output is taken back when a run stops.
	Fleeting bool
	// Drop lists the stages whose output is no longer needed when this one starts.
	Drop []int
}

// Reduces reports whether the stage reads nothing but shuffles.
func (s Stage) Reduces() bool {
	for _, leg := range s.Legs {
		if leg.Source != Shuffled {
			return false
		}
	}
	return true
}

// HoldsOutput reports whether the stage's output stays on the hosts.
func (s Stage) HoldsOutput() bool { return s.Sink == ToShuffle || s.Sink == ToStore }

// Name is how messages call the stage.
func (s Stage) Name() string {
	kind := "map"
	if s.Reduces() {
		kind = "reduce"
	}
	return fmt.Sprintf("stage %d (%s)", s.ID, kind)
}

// Shape summarises the stage, to tell whether two replays of a driver agree.
func (s Stage) Shape() string {
	shape := fmt.Sprint(s.Sink, s.Parts, s.Total, s.Spread)
	for _, leg := range s.Legs {
		shape += fmt.Sprint(";", leg.Source, leg.Input, leg.From, leg.Whole)
	}
	return shape
}

// Held describes the output of a finished stage that stays on the hosts.
type Held struct {
	Parts int
	Total bool
	Cuts  bucket.Cuts
	Sizes []kvbuffer.Size
	// Reads is what gathering a range of buckets costs, in reads of a spill, however small the range.
	Reads int
	// Homes names the host of each bucket of stored records.
	Homes []string
}

// Piece is a stretch of a leg's input.
type Piece struct {
	Leg int
	// Place is the piece's rank in the stage's input.
	Place uint32
	Bytes int64
	// Hosts is where the piece is cheapest to read.
	Hosts []string

	Span     input.Span // for Files
	Data     []byte     // for Custom
	From, To int        // for Shuffled and Stored: a range of buckets
	// Bucket is where its records go, in a stage that stores them.
	Bucket uint32

	// Pinned pieces are dear to read out of order, so no other host takes them.
	Pinned bool

	pilot, large bool
}

// Task is the pieces that one thread works through in one go.
type Task struct {
	// Index numbers the stage's tasks. Where they write files, it is in input order.
	Index  int
	Pieces []Piece
	Bytes  int64
}

// Hosts is where the task would rather run.
func (t Task) Hosts() []string { return t.Pieces[0].Hosts }

// Work is a stage cut into tasks.
type Work struct {
	// Tasks are in the order in which they should start.
	Tasks []Task
	Bytes int64
	// Buckets is the number of buckets of a stage that stores its records.
	Buckets int
	// SampleKeys is how many keys each thread should sample for the cuts.
	SampleKeys int
}

// Places is the number of pieces.
func (w *Work) Places() (n int) {
	for _, t := range w.Tasks {
		n += len(t.Pieces)
	}
	return n
}

// Attempt is one run of a task.
type Attempt struct {
	// ID is unique within the job.
	ID    int
	Stage int
	Shape string
	Task  Task
	// Batch names the output that the thread adds to until it is sealed.
	Batch               int
	Buckets, SampleKeys int
	// Places is the number of pieces in its stage.
	Places int
	// Number counts the task's earlier attempts. If a Final one fails, there is no other.
	Number int
	Final  bool
	// Doom, if set, is how its program has failed for the last time. The attempt is only to record that.
	Doom string
}
