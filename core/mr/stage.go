package mr

import (
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
)

// leg is a source with the functions fused onto it so far. F is the type of
// function that takes its records.
type leg[F any] struct {
	plan.Leg
	// open binds the leg to a thread, and returns what runs the thread's current pieces.
	open func(t *Task, next F) (run func())
}

// flow is a data set that has not been computed.
type flow[F any] struct {
	plan *Plan
	// legs adds to the plan the stages that the data depends on.
	legs func() []leg[F]
	// unshuffled, if the data comes straight from a job's only shuffle, writes
	// what went into that, for `reducers = 0`.
	unshuffled func(name string, raw bool)
}

// fuse appends a step to each leg. A whole step keeps state across records.
func fuse[F, G any](in flow[F], whole bool, step func(t *Task, open func(F) func(), next G) (run func())) flow[G] {
	return flow[G]{plan: in.plan, legs: func() (legs []leg[G]) {
		for _, l := range in.legs() {
			l.Whole = l.Whole || whole
			legs = append(legs, leg[G]{l.Leg, func(t *Task, next G) func() {
				return step(t, func(f F) func() { return l.open(t, f) }, next)
			}})
		}
		return legs
	}}
}

// sink ends a stage on one thread. All but emit may be nil.
type sink[K, V any] struct {
	emit func(K, V)
	// begin and end surround each run of a leg.
	begin, end func()
	// The rest go to the task.Pipeline.
	partition    task.PartitionFunc
	flush, close func()
	digest       func() uint64
}

func call(optional func()) {
	if optional != nil {
		optional()
	}
}

// addStage completes stage with the legs of d and a sink, and adds it to the plan.
func addStage[K, V any](d Pairs[K, V], stage *task.Stage, openSink func(*Task) sink[K, V]) int {
	legs := d.flow.legs()
	for _, l := range legs {
		stage.Legs = append(stage.Legs, l.Leg)
		for _, from := range d.flow.plan.pending {
			from.Spread = from.Spread && (from.ID != l.From || l.Ungrouped && !l.Whole)
		}
	}
	if stage.Need = d.flow.plan.settings.MapNeed; stage.Reduces() {
		stage.Need = d.flow.plan.settings.ReduceNeed
	}
	stage.Open = func(thread *task.Thread) task.Pipeline {
		t := &Task{thread: thread, plan: d.flow.plan, counters: map[string]*Counter{}}
		s := openSink(t)
		runs := make([]func(), len(legs))
		for i, l := range legs {
			runs[i] = l.open(t, s.emit)
		}
		return task.Pipeline{
			Run: func(leg int) {
				t.scope(func() {
					call(s.begin)
					t.scope(runs[leg])
					call(s.end)
				})
				t.handInCounters()
			},
			Partition: s.partition,
			Flush:     s.flush,
			Digest:    s.digest,
			Close:     func() { t.abandon(); call(s.close) },
		}
	}
	return d.flow.plan.add(stage)
}
