// Package counter names what the engine counts.
package counter

import (
	"sync"
	"sync/atomic"
	"time"
)

// The engine's counters, as `--json` prints them.
const (
	InputRecords        = "input_records"
	InputBytes          = "input_bytes"
	RemoteInputBytes    = "remote_input_bytes"
	MapOutputRecords    = "map_output_records"
	ShuffleRecords      = "shuffle_records"
	ShuffleBytes        = "shuffle_bytes"
	OversizeRecords     = "oversize_records"
	Spills              = "spills"
	SpilledBytes        = "spilled_bytes"
	FetchedBytes        = "fetched_bytes"
	WireBytes           = "wire_bytes"
	SortedRuns          = "sorted_runs"
	InterimMerges       = "interim_merges"
	ReduceInputGroups   = "reduce_input_groups"
	OutputRecords       = "output_records"
	OutputBytes         = "output_bytes"
	RemoteOutputBytes   = "remote_output_bytes"
	Tasks               = "tasks"
	SkippedRecords      = "skipped_records"
	FailedAttempts      = "failed_attempts"
	FailedTasks         = "failed_tasks"
	Lingering           = "lingering_commands"
	UnreadBytes         = "unread_bytes"
	SpeculativeAttempts = "speculative_attempts"
	RedoneTasks         = "redone_tasks"
	ResumedTasks        = "resumed_tasks"
	RestoredTasks       = "restored_tasks"
	RebuiltTasks        = "rebuilt_tasks"
	DiskWait            = "disk_wait_us"
	NetworkWait         = "network_wait_us"
	CombinerInput       = "combiner_input_records"
	SavedBytes          = "saved_bytes"
	ParityBytes         = "parity_bytes"
)

// JobPrefix goes before the names of a job's own counters.
const JobPrefix = "job."

// Set holds counts by name.
type Set map[string]int64

// Zeros returns a set that has each of the engine's counters.
func Zeros() Set {
	return Set{
		InputRecords: 0, InputBytes: 0, RemoteInputBytes: 0, MapOutputRecords: 0, ShuffleRecords: 0, ShuffleBytes: 0,
		OversizeRecords: 0, Spills: 0, SpilledBytes: 0, FetchedBytes: 0, WireBytes: 0, SortedRuns: 0, InterimMerges: 0,
		ReduceInputGroups: 0, OutputRecords: 0, OutputBytes: 0, RemoteOutputBytes: 0, Tasks: 0,
		SkippedRecords: 0, FailedAttempts: 0, FailedTasks: 0, Lingering: 0, UnreadBytes: 0,
		SpeculativeAttempts: 0, RedoneTasks: 0, ResumedTasks: 0, RestoredTasks: 0, RebuiltTasks: 0, DiskWait: 0, NetworkWait: 0, CombinerInput: 0, SavedBytes: 0, ParityBytes: 0,
	}
}

// Merge adds other to s.
func (s Set) Merge(other Set) {
	for name, n := range other {
		s[name] += n
	}
}

// Shared collects counts from any goroutine, without a lock.
type Shared struct {
	counts sync.Map // by name: *atomic.Int64
}

// Add adds n to the named counter.
func (s *Shared) Add(name string, n int64) {
	count, ok := s.counts.Load(name)
	if !ok {
		count, _ = s.counts.LoadOrStore(name, new(atomic.Int64))
	}
	count.(*atomic.Int64).Add(n)
}

// Since adds the microseconds since start.
func (s *Shared) Since(name string, start time.Time) { s.Add(name, time.Since(start).Microseconds()) }

// Drain returns what was counted since it was last called.
func (s *Shared) Drain() Set {
	drained := Set{}
	for name, count := range s.counts.Range {
		if n := count.(*atomic.Int64).Swap(0); n != 0 {
			drained[name.(string)] = n
		}
	}
	return drained
}
