package wire

import (
	"os"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/core/tuning"
	"github.com/ringmr/ringmr/net/transport"
)

// To a daemon.
type (
	// Configure is the first message. It is answered with Registered or Refused.
	Configure struct {
		// Net has no credentials if there is no other host.
		Net transport.Config
		// MastersOnly marks the pool's own host when it runs no tasks.
		MastersOnly bool
		// These are zero for the host's default.
		CPUs    int
		Memory  int64
		Scratch []string
		Tuning  tuning.Tuning
		// Dir is what Scratch is relative to.
		Dir string
		// Shared means that several jobs use the host, and Sheltered that a scheduler's signals reach it.
		Shared, Sheltered bool
	}
	// Survey asks what a host sees of a job's files. It is answered with Surveyed.
	Survey struct {
		ID     int
		Dir    string
		Shards []string
		Witnesses
		// Examine asks for Health, with the links to Neighbour if that is set.
		Examine   bool
		Neighbour *transport.Address
	}
	// Program gives a job's containers another program than the daemon's own. With no Image, it takes that back.
	Program struct {
		Job   string
		Image []byte
	}
	// Start starts a container. The daemon fills in what follows Master, and passes it on.
	Start struct {
		Container int
		// CPUs and Memory are the most that it may grow to.
		CPUs   int
		Memory int64
		Job    Job
		// Master, if set, makes it the job's master.
		Master *Submission

		Net     transport.Config
		Scratch []scratch.Dir
		Tuning  tuning.Tuning
		// WorkDir is a name that the container may give to a directory.
		WorkDir   string
		Sheltered bool
	}
	// Allot says how much of that a container holds.
	Allot struct {
		Container, CPUs int
		Memory          int64
	}
	// Stop ends a container, which is answered with Exited. From a job, it may keep it off that host.
	Stop struct {
		Container    int
		Gently, Shun bool
	}
	// Relay carries a message to or from a container.
	Relay struct {
		Container int
		Message   Message
	}
	// Spawn has a daemon start another over ssh, with Ticket for its first message. It is answered with Spawned.
	Spawn struct {
		Host, User string
		Port       int
		Options    []string
		Timeout    time.Duration
		Ticket     Ticket
	}
	// Ticket tells a daemon to call the pool, and to be served there.
	Ticket struct {
		Host string
		Net  transport.Config
		Pool transport.Address
	}
)

// Witnesses tell whether a host shares a job's files.
type Witnesses struct {
	Files []input.File
	// Marker is a path that exists only where the output is seen.
	Marker string
}

// Seen looks for them on this host.
func (w Witnesses) Seen() (files, marker bool) {
	_, err := os.Stat(w.Marker)
	return !slices.ContainsFunc(w.Files, func(f input.File) bool {
		source, err := input.OpenIfSame(f)
		return err != nil || source.Close() != nil
	}), err == nil
}

// Job is what a container needs to know of its job.
type Job struct {
	// ID is the pool's name for it.
	ID, Name string
	Settings task.Settings
	// Environment, if set, replaces all of the daemon's but what is particular to its host.
	Environment []string
	// Run is the run's directory.
	Run string
	Witnesses
	// Launcher is the host of the job's master, and Server has the files that others do not see.
	Launcher string
	Server   transport.Address
}

// From a daemon.
type (
	// Join is the first message of one that calls the pool, with the names that it may go by.
	Join struct {
		Names []string
		// Told means that it was given its name.
		Told bool
	}
	// Registered offers a host's resources.
	Registered struct {
		CPUs    int
		Memory  int64
		Address transport.Address
		// Room is the free scratch space.
		Room int64
	}
	// Surveyed answers Survey.
	Surveyed struct {
		ID int
		// Shards has the files of each entry.
		Shards                [][]input.File
		SeesInput, SeesOutput bool
		Problem               string
		Health                Health
	}
	// Refused says which key of the configuration cannot work on a host.
	Refused struct{ Key, Problem string }
	// Exited reports a container that has ended.
	Exited struct {
		Container int
		Reason    string
		// OverMemory means that the daemon stopped it for that, and HostLost that the pool has lost the daemon.
		OverMemory, HostLost bool
		// Peak is the most memory that it was seen to use.
		Peak int64
	}
	// Printed is what a container wrote to stdout or stderr.
	Printed struct {
		Container int
		Text      string
	}
	// Spawned answers Spawn, and Ticket.
	Spawned struct{ Host, Error string }
	// Warned passes on a request to save and stop.
	Warned struct {
		Why string
		// OutOfTime means that the allocation is about to end.
		OutOfTime bool
	}
)

// Health is what a daemon finds of its host.
type Health struct {
	Scratch []string
	// Disk is the first scratch directory.
	Disk, TCP, UDP       Probe
	Interface            string
	OpenFiles, Processes uint64
	// Clock is its time as it answered. The pool makes that how far it is ahead.
	Clock time.Duration
}

// Probe is a rate in bytes a second, or why there is none.
type Probe struct {
	Rate    float64
	Problem string
}
