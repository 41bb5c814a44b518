// Package wire defines the control messages and the links that carry them.
//
// The launcher has a link to each daemon, and each daemon one to each of its
// containers. Both ends of a link always run the same binary.
package wire

import (
	"encoding/gob"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/parity"
	"github.com/ringmr/ringmr/net/transport"
)

// Message is any of the types below.
type Message interface{ message() }

// To a daemon.
type (
	// Configure is the first message. It is answered with Registered or Refused.
	Configure struct {
		// Net has no credentials if there is no other host.
		Net transport.Config
		// FilesOnly marks the launcher's host when it runs no containers.
		FilesOnly bool
		// These are zero for the host's default.
		CPUs    int
		Memory  int64
		Scratch []string
		// Dir is what Scratch is relative to.
		Dir string
	}
	// Survey asks what a host sees of a job's files. It is answered with Surveyed or Refused.
	Survey struct {
		Dir    string
		Shards []string
		// Input is one of the launcher's input files, and Marker a path in its attempts' directory.
		Input  *input.File
		Marker string
	}
	// Export tells the launcher's own daemon what to serve.
	Export struct {
		Files []input.File
		// Run is the run's directory.
		Run string
	}
	// Start starts a container. The daemon fills in Net, Scratch and WorkDir and passes it on.
	Start struct {
		Container int
		CPUs      int
		Memory    int64
		Job       Job
		Net       transport.Config
		Scratch   []scratch.Dir
		// WorkDir is a name that the container may give to a directory.
		WorkDir string
	}
	// Stop kills a container.
	Stop struct{ Container int }
	// Relay carries a message to or from a container.
	Relay struct {
		Container int
		Message   Message
	}
)

// Job is what a container needs to know of its job.
type Job struct {
	Name     string
	Settings task.Settings
	// Run is the run's directory.
	Run string
	// AtLauncher means that the container runs on the launcher's host.
	AtLauncher, SeesOutput bool
	// Servers has the daemons that hold files, by input.File.Host.
	Servers map[string]transport.Address
}

// From a daemon.
type (
	// Registered offers a host's resources.
	Registered struct {
		CPUs    int
		Memory  int64
		Address transport.Address
	}
	// Surveyed answers Survey.
	Surveyed struct {
		// Shards has the files of each entry.
		Shards                [][]input.File
		SeesInput, SeesOutput bool
	}
	// Refused says which key of the configuration cannot work on a host.
	Refused struct{ Key, Problem string }
	// Exited reports a container that ended unasked.
	Exited struct {
		Container int
		Reason    string
		// OverMemory means that the daemon stopped it for that.
		OverMemory bool
	}
	// Printed is what a container wrote to stdout or stderr.
	Printed struct{ Text string }
)

// To a container.
type (
	// Assign runs an attempt on a slot. It is answered with Done or Failed.
	Assign struct {
		Slot    int
		Attempt plan.Attempt
	}
	// Seal ends a slot's batch. It is answered with Sealed or Failed.
	Seal struct{ Slot, Batch int }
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
	// Shrink, from the daemon, asks for memory back. It is answered with itself.
	Shrink struct{ Done bool }
	// Cuts announces a shuffle's buckets.
	Cuts struct {
		Stage int
		Cuts  bucket.Cuts
	}
	// Hold announces where a stage's output is.
	Hold struct {
		Stage int
		Held  *plan.Held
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
		Slots, MaxBuckets int
		Address           transport.Address
	}
	// Sampled offers a sample; its sender waits for Cuts.
	Sampled struct {
		Stage  int
		Sample plan.Sample
	}
	// Done hands in an attempt. If it wrote files, Synced follows.
	Done struct {
		Attempt int
		Result  task.Result
	}
	// Synced says that an attempt's files are on disk, or why they are not.
	Synced struct {
		Attempt int
		Error   string
	}
	// Sealed hands in a batch. ID is the batch's, or that of the Restore, as is Failed.Batch.
	Sealed struct {
		ID int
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

type heartbeat struct{ Alive bool }

func init() {
	for _, m := range []Message{
		Configure{}, Survey{}, Export{}, Start{}, Stop{}, Relay{}, Registered{}, Surveyed{}, Refused{}, Exited{}, Printed{},
		Assign{}, Seal{}, Protect{}, Protected{}, Restore{}, Shrink{}, Abort{}, Cuts{}, Hold{}, Drop{}, Collected{},
		Ready{}, Sampled{}, Done{}, Synced{}, Sealed{}, Failed{}, Logged{}, Report{}, FellBack{}, heartbeat{},
	} {
		gob.Register(m)
	}
}

func (Configure) message()  {}
func (Survey) message()     {}
func (Export) message()     {}
func (Start) message()      {}
func (Stop) message()       {}
func (Abort) message()      {}
func (Relay) message()      {}
func (Registered) message() {}
func (Surveyed) message()   {}
func (Refused) message()    {}
func (Exited) message()     {}
func (Printed) message()    {}
func (Assign) message()     {}
func (Seal) message()       {}
func (Cuts) message()       {}
func (Hold) message()       {}
func (Drop) message()       {}
func (Collected) message()  {}
func (Ready) message()      {}
func (Sampled) message()    {}
func (Done) message()       {}
func (Synced) message()     {}
func (Sealed) message()     {}
func (Failed) message()     {}
func (Logged) message()     {}
func (Report) message()     {}
func (FellBack) message()   {}
func (heartbeat) message()  {}
func (Protect) message()    {}
func (Protected) message()  {}
func (Restore) message()    {}
func (Shrink) message()     {}
