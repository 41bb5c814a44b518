// Package wire defines the control messages and the links that carry them.
//
// A job has a link to the pool that holds the resource manager, the pool one to each daemon,
// and each daemon one to each of its containers. All ends have the same Version.
package wire

import (
	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/parity"
	"github.com/ringmr/ringmr/net/transport"
)

// To a container.
type (
	// Assign runs an attempt on a slot. It is answered with Done or Failed.
	Assign struct {
		Slot    int
		Attempt plan.Attempt
		// Servers has the daemons that hold its shards.
		Servers map[string]transport.Address
	}
	// Seal ends a slot's batch. It is answered with Sealed or Failed.
	Seal struct {
		Slot, Stage, Batch int
		// Hoard keeps the buckets' sizes back for a Tally.
		Hoard bool
	}
	// Tally asks for the sum of those. It is answered with itself.
	Tally struct {
		Stage int
		Sizes []kvbuffer.Size
	}
	// Protect copies a batch: to shards on the peers if there are any, and else to the
	// run's directory. It is answered with Protected.
	Protect struct {
		ID, Stage, Batch int
		Digest           uint64
		Code             parity.Code
		Peers            []transport.Address
	}
	// Restore has a slot bring back a batch from a copy. It is answered with Sealed or Failed.
	Restore struct {
		ID, Slot, Stage, Batch, Buckets int
		Digest                          uint64
		Copy                            Copy
		// Peers has the shards, if that is what the copy is. Those that are lost have no Host.
		Code  parity.Code
		Peers []transport.Address
	}
	// Abort hastens the end of an attempt, a Protect or a Restore. It is still answered.
	Abort struct{ ID int }
	// Resize says which slots give up their memory. It is answered with itself.
	Resize struct {
		Version int
		Parked  []bool
	}
	// Shrink comes from the daemon, and asks for memory back. It is answered with itself.
	Shrink struct{ Done bool }
	// Cuts announces a shuffle's buckets.
	Cuts struct {
		Stage int
		Cuts  bucket.Cuts
	}
	// Hold announces where a stage's output is.
	Hold struct {
		ID, Stage int
		// From, if set, is the container to fetch the rest from.
		From *transport.Address
		// Answer marks the answer to Unheard.
		Answer bool
		Held   *plan.Held
		// Ring has every container, by rank.
		Ring []Holder
	}
	// Drop frees a stage's output and shards.
	Drop struct{ Stage int }
	// Collected lets the replay of the driver go on.
	Collected struct{ Records []byte }
)

// Copy locates that of a batch, in a saved file or in shards of this name.
type Copy struct {
	Name         string
	Offset, Size int64
}

// Holder is a container with its accepted batches of a stage.
type Holder struct {
	Container int
	Host      string
	Address   transport.Address
	Batches   []int
}

// From a container.
type (
	// Ready is the first message.
	Ready struct {
		Slots                 int
		Bucketing             plan.Bucketing
		Address               transport.Address
		SeesInput, SeesOutput bool
	}
	// Unheard asks for a Hold that could not be fetched.
	Unheard struct{ Stage int }
	// Sampled offers a sample; its sender waits for Cuts.
	Sampled struct {
		Stage  int
		Sample plan.Sample
	}
	// Done hands in an attempt. If it wrote files, Synced follows.
	Done struct {
		Attempt int
		Result  task.Result
		// FetchedFrom has the bytes that the container has read from each host since it last said.
		FetchedFrom counter.Set
	}
	// Synced says that an attempt's files are on disk, or why they are not.
	Synced struct {
		Attempt int
		Error   string
	}
	// Sealed hands in a batch. ID is the batch's, or that of the Restore, as is Failed.Batch.
	Sealed struct {
		ID    int
		Bytes int64
		task.Batch
	}
	// Protected answers Protect.
	Protected struct {
		ID    int
		Copy  Copy
		Error string
	}
	// Failed reports an attempt, or else the sealing of a batch. The slot's open batch is lost.
	Failed struct {
		Attempt, Batch int
		Error          string
		// Source, unless zero, is the container whose output could not be fetched.
		Source int
		// Scratch means that the host's scratch space is full or failing.
		Scratch bool
		// Stuck means that the attempt has not ended, and will only with its container.
		Stuck bool
	}
	// Logged is a line for the job's log.
	Logged struct {
		Attempt int
		Line    string
	}
	// Report has an attempt's status, if not empty, and progress, if not negative.
	Report struct {
		Attempt  int
		Status   string
		Progress float64
	}
	// FellBack says that UDP did not get through to a host.
	FellBack struct{ To string }
)

// MaxMatrix is the most hosts among which the shuffle is counted pair by pair.
const MaxMatrix = 64
