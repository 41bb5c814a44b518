package wire

import (
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/transport"
)

// From a job to the pool, besides Survey, Relay and Stop.
type (
	// Open describes the job. Said again, it ends the containers that the job has.
	Open struct{ Job Job }
	// Want is rm.Ask.
	Want struct {
		Tasks  int
		Need   plan.Need
		Prefer []string
	}
	// Yield is rm.Yield.
	Yield struct{ Container, Version int }
	// Close ends the job's containers. It is answered with itself once they are gone.
	Close struct{ Done bool }
	// Progress is a master's latest line for its user.
	Progress struct {
		Line string
		// Story is what has changed of the job's, as JSON.
		Story []byte
	}
	// Ended is a master's last message, with its exit status and what --json would print.
	Ended struct {
		Status int
		Result []byte
	}
)

// From the pool to a job, besides what its containers and their daemons say.
type (
	// Welcome is the first message.
	Welcome struct {
		// Net is for serving files.
		Net    transport.Config
		Hosts  []Host
		Shared bool
	}
	// Granted is rm.Grant.
	Granted struct {
		Container, Version int
		Host               Host
		CPUs               int
		Memory             int64
		Force              bool
	}
	// Surveys answers Survey, by host.
	Surveys struct{ Hosts map[string]Surveyed }
	// HostLost follows the Exited of the containers that were there.
	HostLost struct{ Host, Reason string }
)

// Host is one that runs tasks.
type Host struct {
	Name, Rack string
	Registered
}

// Submission is a job for a standing cluster. It is stored until the job has ended: fields
// may be added, but none renamed or given another meaning.
type Submission struct {
	// Dir is the submitter's working directory, and Text the content of File when it was submitted.
	Dir, File, Text       string
	Settings, Environment []string

	Overwrite, Restart, Resume, SkipIfDone, Direct bool

	Name, Output, Queue string
	Priority            int
	MasterMemory        int64
	// Hosts are those that see the job's files.
	Hosts []string
	// Runs counts the masters that it has had.
	Runs int
}
