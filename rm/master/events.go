package master

import (
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
)

// TickPeriod is the time that a Tick stands for.
const TickPeriod = rm.TickPeriod

// Event is one of the types below.
type Event interface{ event() }

type (
	// Submit adds the driver's next stages, once the last ones have finished.
	Submit struct{ Stages []plan.Stage }
	// Returned says that the driver has no more.
	Returned struct{}
	// Granted brings a container from the resource manager, or resizes one.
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
		// OverMemory means that it was stopped for that.
		OverMemory bool
	}
	// Halt ends the job with Err, once what is worth keeping has been saved.
	// Within, unless zero, is the time that is left for saving everything.
	Halt struct {
		Err    error
		Within time.Duration
	}
	// Tick moves time on.
	Tick struct{}
)

func (Submit) event()   {}
func (Granted) event()  {}
func (Heard) event()    {}
func (Lost) event()     {}
func (Returned) event() {}
func (Halt) event()     {}
func (Tick) event()     {}

// Action is one of the types below. The caller performs them in order.
type Action interface{ action() }

type (
	// Ask goes to the resource manager.
	Ask struct{ rm.Ask }
	// Yield goes there too.
	Yield struct{ rm.Yield }
	// Send goes to a container.
	Send struct {
		Container int
		Message   wire.Message
	}
	// Record commits Files, if there are any, and adds an entry to the journal.
	Record struct {
		journal.Entry
		Files []output.Staged
		// WorthKeeping means that the entry spares a later run some work.
		WorthKeeping bool
	}
	// Unsave removes files of saved map output.
	Unsave struct{ Names []string }
	// Discard takes back files that were committed.
	Discard struct{ Files []output.Staged }
	// Expel stops a container. Its host is withdrawn, or else granted again.
	Expel struct {
		rm.Container
		Withdraw bool
	}
	// Started tells of a stage, for the job's story.
	Started struct{ Stage, Tasks int }
	// Ended does too. Held is nil unless its output is.
	Ended struct {
		Stage    int
		Counters counter.Set
		Held     *plan.Held
	}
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
func (Yield) action()   {}
func (Send) action()    {}
func (Unsave) action()  {}
func (Record) action()  {}
func (Discard) action() {}
func (Expel) action()   {}
func (Started) action() {}
func (Ended) action()   {}
func (Warn) action()    {}
func (Log) action()     {}
func (Finish) action()  {}
