package master

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/journal"
)

// sampleTicks is how long the first sample waits for the rest. A slow task, or
// one that waits for memory held by a sampled one, must not hold up the stage.
const sampleTicks = 3

// requestsPerHost is how many reads of a spill cost as much as a request to a host.
const requestsPerHost = 8

// stage is the state of a stage. Tasks are known by their position in work.
type stage struct {
	plan.Stage
	shape          string
	reads, readers []*stage

	work    *plan.Work // nil until it first starts
	cuts    *bucket.Cuts
	results map[int]*result
	// These sum up the results.
	done, unsettled, recordBytes int
	doneWeight                   float64
	took                         time.Duration
	// sizes errs on the high side once output has been lost.
	sizes []kvbuffer.Size

	// finished means that all tasks have counted since any was last undone.
	finished bool
	// read describes the output that other stages have been given, if they have.
	read *journal.Finish
	// hold is set while all the output is on the hosts.
	hold *wire.Hold
	// announced is the latest hold, even if some of that output is lost.
	announced *wire.Hold
	// released means that no later stage will read the output, and delivered that the driver has.
	released, delivered bool
	// upstream is the time that it would take to make its input again.
	upstream   time.Duration
	protecting int

	*round
}

// round is the state of a stage from its start to its end. One that is set aside keeps it.
type round struct {
	pending *backlog
	// absent has the results that wait to be restored.
	absent  []*result
	syncing map[int]*result // by attempt
	// hoarders have sizes that they have not told, and whether they have been asked.
	hoarders        map[*container]bool
	allAsked        bool
	running, places int

	// failures has the hosts on which each task has failed, and tries how often it was given up.
	failures map[int][]string
	tries    map[int]int
	// suspects were running in a container that crashed, and now run alone.
	suspects map[int]bool
	// dooms has the last crash of each task whose failure may be tolerated.
	dooms map[int]string
	// hunger is the memory that a task has turned out to need.
	hunger int64
	// batchLimit bounds a batch's tasks once failures have cost some.
	batchLimit int

	usable map[string]int // how many slots of each host may work
	// changed means that an idle slot may find something to do, and waitsForTick that it may later.
	changed, waitsForTick bool
	started, pausedUntil  int
	status                string

	samples    []plan.Sample
	sampleWait int
}

func (s *stage) ordered() []*result {
	return slices.SortedFunc(maps.Values(s.results), func(a, b *result) int { return a.id - b.id })
}

func (s *stage) complete() bool {
	return s.done == len(s.work.Tasks) && s.unsettled == 0 && len(s.absent) == 0 && s.running == 0
}

func (s *stage) digest() (sum uint64) {
	for _, r := range s.results {
		sum += r.digest
	}
	return sum
}

func (s *stage) buckets() int {
	if s.cuts != nil {
		return s.cuts.Buckets()
	}
	return s.work.Buckets
}

// startStage starts a stage, or goes back to one that lacks some output.
func (m *Master) startStage(s *stage) {
	if s.work != nil {
		m.mend(s)
	}
	// Unless something depends on the old tasks, they are cut for today's hosts.
	if len(s.results) == 0 && s.read == nil && s.round == nil && (s.work == nil || !m.isOnly(s)) {
		s.work, s.cuts, s.sizes = new(m.context.Cut(s.Stage)), nil, nil
		m.record(s, Record{Entry: journal.Entry{Plan: journal.NewPlan(s.Stage, s.work)}})
	}
	if s.round == nil {
		s.round = &round{
			pending: newBacklog(s.work.Tasks), places: s.work.Places(), batchLimit: math.MaxInt, started: m.ticks,
			syncing: map[int]*result{}, hoarders: map[*container]bool{}, failures: map[int][]string{}, tries: map[int]int{}, suspects: map[int]bool{}, dooms: map[int]string{},
		}
		for _, r := range s.results {
			for _, t := range r.tasks {
				s.pending.remove(t)
			}
		}
		if m.mend(s); m.isOnly(s) {
			m.keepOnly(s)
		}
	}
	if s.HoldsOutput() && !slices.Contains(m.live, s) {
		m.live = append(m.live, s)
	}
	if m.current, s.upstream = s, s.upstreamRisk(); s.cuts != nil {
		m.broadcast(wire.Cuts{Stage: s.ID, Cuts: *s.cuts})
	}
	m.do(Started{s.ID, len(s.work.Tasks)})
	for _, c := range m.ring {
		c.starved = 0
	}
	m.chooseHosts()
}

func (m *Master) sampled(message wire.Sampled) {
	if s := m.current; s != nil && message.Stage == s.ID && s.cuts == nil {
		// No attempt ends before it has the cuts, so this many samples are all.
		if s.samples = append(s.samples, message.Sample); len(s.samples) >= s.running {
			m.cut()
		}
	}
}

func (m *Master) awaitSamples() {
	if s := m.current; len(s.samples) > 0 {
		if s.sampleWait++; s.sampleWait >= sampleTicks {
			m.cut()
		}
	}
}

func (m *Master) cut() {
	s := m.current
	s.cuts, s.samples = new(plan.ChooseCuts(s.Stage, s.samples, s.work.Bytes, m.context.Slots, m.context.Bucketing)), nil
	m.record(s, Record{Entry: journal.Entry{Cuts: new(journal.Cuts(*s.cuts))}})
	m.broadcast(wire.Cuts{Stage: s.ID, Cuts: *s.cuts})
}

func (m *Master) endStage() {
	s := m.current
	if s.Sink == plan.ToShuffle && s.cuts == nil {
		m.cut() // there was no input
	}
	m.current, m.stale, s.round = nil, true, nil
	now := &journal.Finish{Digest: s.digest()}
	if s.read != nil && s.read.Digest != now.Digest && !m.disown(s) {
		return
	}
	s.finished, s.read = true, now
	m.record(s, Record{Entry: journal.Entry{Finish: now}})
	if s.HoldsOutput() {
		s.hold = m.sumUp(s)
		m.context.Held[s.ID] = s.hold.Held
		m.announce(s)
		m.sweepSaved(s)
	}
	ended := Ended{s.ID, counter.Set{}, m.context.Held[s.ID]}
	for _, r := range s.results {
		ended.Counters.Merge(r.counters)
	}
	m.do(ended)
}

// announce tells all containers where a stage's output is. That takes room for each of
// them, so only the first few hear it from here, and each of the rest from one before it.
func (m *Master) announce(s *stage) {
	const fanOut = 16
	s.announced = s.hold
	ready := slices.DeleteFunc(slices.Clone(m.ring), func(c *container) bool { return c.slots == nil })
	for i, c := range ready {
		if i < fanOut {
			m.do(Send{c.ID, *s.hold})
		} else {
			m.do(Send{c.ID, wire.Hold{ID: s.hold.ID, Stage: s.ID, From: &ready[i/fanOut-1].address}})
		}
	}
}

func (m *Master) sumUp(s *stage) *wire.Hold {
	held := &plan.Held{Parts: s.Parts, Total: s.Total, Homes: make([]string, s.work.Buckets), Sizes: make([]kvbuffer.Size, s.buckets())}
	if copy(held.Sizes, s.sizes); s.cuts != nil {
		held.Cuts = *s.cuts
	}
	batches, spills := map[*container][]int{}, 0
	for _, r := range s.ordered() {
		batches[r.holder], spills = append(batches[r.holder], r.id), spills+int(r.counters[counter.Spills])
		for _, t := range r.tasks {
			for _, p := range s.work.Tasks[t].Pieces {
				if s.Sink == plan.ToStore {
					held.Homes[p.Bucket] = r.holder.Node
				}
			}
		}
	}
	held.Reads = spills/max(len(m.ring), 1) + requestsPerHost*max(len(m.ring)-1, 0)
	hold := &wire.Hold{ID: m.newID(), Stage: s.ID, Held: held}
	for _, c := range m.ring {
		hold.Ring = append(hold.Ring, wire.Holder{Container: c.ID, Host: c.Node, Address: c.address, Batches: batches[c]})
	}
	return hold
}
