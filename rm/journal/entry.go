package journal

import "time"

// These types are stored. Fields may be added, but none renamed or given another meaning.

// Entry is one change. It has one field set, besides Stage.
type Entry struct {
	Stage int
	// Head replaces the last.
	Head *Head
	// Header is the first row of an input's tables.
	Header *Header
	// Plan starts a stage afresh.
	Plan *Plan
	Cuts *Cuts
	// Result adds one, Saved gives one a copy, and Undo is the ID of one that no longer counts.
	Result *Result
	Saved  *Saved
	Undo   int
	// Finish says that all tasks are done, and that others may read their output.
	Finish *Finish
	// Reset forgets the stage.
	Reset bool
}

// Head describes the job.
type Head struct {
	Job string
	// Fingerprint has a hash of each thing that the output depends on.
	Fingerprint map[string]string
	// Prefix starts the names of the output's files.
	Prefix string
	// Failure is why the last run failed, if it did.
	Failure string
	// Barren counts the latest runs that ran out of time with nothing new to keep.
	Barren int
}

// Header is task.Header, with its input's name.
type Header struct{ Input, Row, File string }

// Plan is how a stage was cut into tasks.
type Plan struct {
	// Identity tells whether a driver has built the same stage again.
	Identity string
	// Holds means that the output stays on the hosts, and First that it is made from input alone.
	Holds, First        bool
	Bytes               int64
	Buckets, SampleKeys int
	Tasks               []Task
}

// Task is plan.Task.
type Task struct {
	Index  int
	Pieces []Piece
}

// Piece is plan.Piece, less what the job's input and the stage tell.
type Piece struct {
	Leg           int
	Place, Bucket uint32
	Bytes         int64
	Hosts         []string
	Pinned        bool
	Host, Path    string
	Start, End    int64
	From, To      int
}

// Cuts is bucket.Cuts.
type Cuts struct {
	Partitions int
	Keys       [][]byte
}

// Result is some tasks that are done, and count or are redone together.
type Result struct {
	ID int
	// Tasks are positions in the Plan.
	Tasks    []int
	Took     time.Duration
	Counters map[string]int64
	Digest   uint64
	Files    []File
	// Records are those for the driver.
	Records []byte
	Saved   *Saved
}

// File is a committed file of the output.
type File struct {
	Dir, Name string
	Size      int64
	// Stamp tells it from another of the same name.
	Stamp string
}

// Saved locates the copy of a result's map output, within the run's directory.
type Saved struct {
	Result       int
	Name         string
	Offset, Size int64
}

// Finish has the digest of the output that later stages have read.
type Finish struct {
	Digest uint64
	// Doubted means that the program has changed since.
	Doubted bool
}
