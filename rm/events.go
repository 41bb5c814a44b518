package rm

import (
	"time"

	"github.com/ringmr/ringmr/core/plan"
)

// TickPeriod is the time that a Tick stands for.
const TickPeriod = 100 * time.Millisecond

// Resources is an amount of processors and of bytes of memory.
type Resources struct {
	CPUs   int
	Memory int64
}

// Queue is a share of the cluster. Fractions are of processors or of memory, whichever it has more of.
type Queue struct {
	Name           string
	Share, Ceiling float64
	// ByPriority serves its jobs one after another, and not evenly.
	ByPriority bool
}

// Event is one of the types below.
type Event interface{ event() }

type (
	// Configure sets the queues. Grace is the time within which lent capacity comes back.
	Configure struct {
		Queues []Queue
		Grace  time.Duration
	}
	// NodeUp offers a node's resources, and apart from those some memory for masters.
	NodeUp struct {
		Node, Rack string
		Resources
		ForMasters int64
	}
	// NodeDown withdraws them at once, and Drain as their tasks end.
	NodeDown struct{ Node string }
	// Drain is undone by another NodeUp.
	Drain struct{ Node string }
	// JobUp comes before a job's other events. A queue that is not known means the first.
	JobUp struct {
		Job, Queue string
		Priority   int
	}
	// AskMaster requests a job's master's container on one of some nodes, best first.
	// Memory is zero for the default.
	AskMaster struct {
		Job    string
		Memory int64
		Nodes  []string
	}
	// Ask says how many tasks a job could run at once, in place of what it said before.
	Ask struct {
		Job    string
		Tasks  int
		Need   plan.Need
		Prefer []string
	}
	// Yield answers the Grant of this version, which made a container smaller.
	Yield struct{ Container, Version int }
	// Release reports that a container has ended. With Shun, its job gets no other on that node.
	Release struct {
		Container int
		Shun      bool
	}
	// JobDone withdraws what a job has asked for. It is forgotten once its containers are released.
	JobDone struct{ Job string }
	// Tick moves time on.
	Tick struct{}
)

func (Configure) event() {}
func (NodeUp) event()    {}
func (NodeDown) event()  {}
func (Drain) event()     {}
func (JobUp) event()     {}
func (AskMaster) event() {}
func (Ask) event()       {}
func (Yield) event()     {}
func (Release) event()   {}
func (JobDone) event()   {}
func (Tick) event()      {}

// Container is a share of a node that a job holds. A job has one on a node at most, besides
// its master's. It grows and shrinks by a processor and that processor's share of the memory.
type Container struct {
	ID              int
	Job, Node, Rack string
	Master          bool
	Resources
	// Most is the size of the node.
	Most Resources
	// Version counts its grants. With Force, tasks must end now to make it as small as this.
	Version int
	Force   bool
}

// Action is one of the types below.
type Action interface{ action() }

type (
	// Grant starts or resizes a container. One that shrinks holds its old size until Yield.
	Grant struct{ Container }
	// Allot says what a container holds.
	Allot struct{ Container }
	// Revoke ends a container whose node is down, or that has not yielded in time. No Release is needed.
	Revoke struct{ Container }
)

func (Grant) action()  {}
func (Allot) action()  {}
func (Revoke) action() {}
