package master

import (
	"time"

	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

// TickPeriod is the time that a Tick stands for.
const TickPeriod = 100 * time.Millisecond

// Event is one of the types below.
type Event interface{ event() }

type (
	// Submit adds the driver's next stages, once the last ones have finished.
	Submit struct{ Stages []plan.Stage }
	// Granted brings a container from the resource manager.
	Granted struct{ rm.Container }
	// Heard brings a container's message.
	Heard struct {
		Container int
		Message   wire.Message
	}
	// Lost reports that a container has ended or cannot be reached.
	Lost struct {
		Container int
		Reason    string
		// Crashed means that its host lives, and will be granted again.
		Crashed bool
	}
	// Tick moves time on.
	Tick struct{}
)

func (Submit) event()  {}
func (Granted) event() {}
func (Heard) event()   {}
func (Lost) event()    {}
func (Tick) event()    {}

// Action is one of the types below. The caller performs them in order.
type Action interface{ action() }

type (
	// Ask goes to the resource manager.
	Ask struct{ rm.Ask }
	// Send goes to a container.
	Send struct {
		Container int
		Message   wire.Message
	}
	// Commit accepts the files of the one attempt of a task that counts.
	Commit struct{ Files []output.Staged }
	// Discard takes back a Commit.
	Discard struct{ Files []output.Staged }
	// Expel stops a container, and withdraws its host.
	Expel struct{ rm.Container }
	// Warn goes to the user.
	Warn struct{ Text string }
	// Log goes to the job's log.
	Log struct{ Text string }
	// Finish answers Submit. After one with an error, the master ignores all events.
	Finish struct {
		Outcome task.Outcome
		Err     error
	}
)

func (Ask) action()     {}
func (Send) action()    {}
func (Commit) action()  {}
func (Discard) action() {}
func (Expel) action()   {}
func (Warn) action()    {}
func (Log) action()     {}
func (Finish) action()  {}
