// Package task runs the tasks of one container. It moves only bytes; package mr
// supplies the typed functions, and an Env the files and the network.
package task

import (
	"fmt"
	"time"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/sorter"
)

// Job is a named driver. The launcher runs it to learn the stages, and every
// worker replays it to get their functions.
type Job struct {
	Name  string
	Drive func(Settings, Executor) error
}

// Settings is all that a driver may depend on.
type Settings struct {
	// Run tells this run of the job from others.
	Run string
	// Dir is the directory of the job's file.
	Dir  string
	Args map[string]string
	// Inputs lists the names of the inputs; `input` has the empty name.
	Inputs []string
	// Reducers is the `reducers` key, if it was set, and else DefaultParts applies.
	Reducers     int
	ReducersSet  bool
	DefaultParts int
	// Format has no Kind unless the `format` key gave one.
	Format  input.Format
	Cutting plan.Cutting
	// MaxSkipped and MaxFailed are the keys max_skipped_records and max_failed_tasks.
	MaxSkipped, MaxFailed int64
	// OutputFormat and Compress are empty for plain text.
	Separator, OutputFormat, Compress string
	MapNeed, ReduceNeed               plan.Need
	// Timeout is how long an attempt may make no progress, and TimeLimit, unless zero, how long it may take.
	Timeout, TimeLimit time.Duration
	// Commands is a command.Spec, encoded, in a job of external programs.
	Commands []byte
	// Checks is set by tests only.
	Checks Checks
}

// The values of OutputFormat, which differ in what `compress` applies to.
const (
	SequenceOfBlocks  = "sequence"
	SequenceOfRecords = "sequence-record"
)

// Skips is the allowance for malformed records.
func (s Settings) Skips() plan.Allowance {
	return plan.Allowance{Counter: counter.SkippedRecords, Key: "max_skipped_records", Most: s.MaxSkipped}
}

// Failures is the allowance for failed commands.
func (s Settings) Failures() plan.Allowance {
	return plan.Allowance{Counter: counter.FailedTasks, Key: "max_failed_tasks", Most: s.MaxFailed}
}

// Checks makes faults in users' code show.
type Checks struct {
	Lending codec.Lending
	// CombineEvery, if positive, empties the combining table after so many
	// records and swaps the combiner's arguments.
	CombineEvery int
}

// Executor runs stages for a driver.
type Executor interface {
	// Execute runs the stages in order.
	Execute(stages []*Stage) (Outcome, error)
	// Leads reports whether this is the launcher's run of the driver, and not a replay.
	Leads() bool
	// Files lists an input. Only the leading driver may ask.
	Files(name string) []input.File
	// Log shows a line to the user.
	Log(line string)
}

// Outcome is what stages give back to the driver.
type Outcome struct {
	// Records are those that the last stage sent to the driver.
	Records []byte
	// Attempts lists, for each stage that wrote output, the attempts that
	// committed. Only the leading driver gets it.
	Attempts map[int][]int
}

// MaxCollected is the most that a stage may send to the driver, and so to every worker.
const MaxCollected = 256 << 20

// ErrTooMuchCollected reports a stage that sends more.
var ErrTooMuchCollected = fmt.Errorf("more than %d MiB were collected to the driver: use Cache or Broadcast for large data", MaxCollected>>20)

// PartitionFunc returns the part of an encoded key. It does not return on failure.
type PartitionFunc func(key []byte) int

// Stage is a planned stage with its functions.
type Stage struct {
	plan.Stage
	// Open binds the stage to a thread, for a batch of tasks.
	Open func(*Thread) Pipeline
	// Combine, if set, makes a combiner for the shuffle's merges.
	Combine func() sorter.CombineFunc
	// Describe, if set, puts a key of the shuffle into words.
	Describe func(key []byte) string
	// Divisible means that the output of a part is that of its buckets, joined.
	Divisible bool
	// Forget, if set, drops what the container has made of the stage's output.
	Forget func()
}

// Pipeline is a stage bound to a thread. Its functions report failure through
// Thread.Fail.
type Pipeline struct {
	// Run takes the thread's current pieces, all of one leg, to the sink.
	Run func(leg int)
	// Partition replaces the hash, if it is set.
	Partition PartitionFunc
	// Flush and Close, if set, empty and free what the pipeline holds back.
	Flush, Close func()
	// Digest, if set, is that of the records before they were combined.
	Digest func() uint64
}

// KeyError blames a key of the job's file.
type KeyError struct {
	Key, Problem string
	// Given and Choices, if set, let the message suggest the nearest choice.
	Given   string
	Choices []string
}

func (e *KeyError) Error() string { return e.Key + ": " + e.Problem }
