package master

import (
	"bytes"
	"math"
	"slices"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

// sampleTicks is how long the first sample waits for the rest. A slow task, or
// one that waits for memory held by a sampled one, must not hold up the stage.
const sampleTicks = 3

// requestsPerHost is how many reads of a spill cost as much as a request to a host.
const requestsPerHost = 8

// stage is the state of a stage. Tasks are known by their position in work.
type stage struct {
	plan.Stage
	shape string
	work  *plan.Work // nil until it starts
	// failures has the hosts on which each task has failed.
	failures map[int][]string
	tries    map[int]int
	pending  *backlog
	usable   map[string]int // how many slots of each host may work
	// changed means that an idle slot may find something to do.
	changed bool

	running, open int // attempts, and batches not yet sealed
	done          int
	doneWeight    float64
	status        string
	// batchLimit bounds a batch's tasks once failures have cost some.
	batchLimit int

	// Work that is done is in one ledger: a slot's batch, a holding, a file set's, or settled.
	holdings map[*container]*holding
	files    map[int]*fileSet // by attempt
	unsynced int
	settled  ledger

	samples     []plan.Sample
	sampleWait  int
	cuts        *bucket.Cuts
	output      *plan.Held
	records     [][]byte // by task index
	recordBytes int
	// read means that a finished stage has used the output.
	read bool
}

func newStage(planned plan.Stage) *stage {
	return &stage{
		Stage: planned, shape: planned.Shape(), batchLimit: math.MaxInt,
		failures: map[int][]string{}, tries: map[int]int{}, holdings: map[*container]*holding{}, files: map[int]*fileSet{},
	}
}

func (s *stage) complete() bool { return s.done == len(s.work.Tasks) && s.open == 0 && s.unsynced == 0 }

// startStage starts a stage, or goes back to one that has lost some output.
func (m *Master) startStage(s *stage) {
	for _, id := range s.Drop {
		delete(m.context.Held, id)
		m.held = slices.DeleteFunc(m.held, func(h *stage) bool { return h.ID == id })
		m.broadcast(wire.Drop{Stage: id})
	}
	if s.Drop = nil; s.work == nil {
		s.work = new(m.context.Cut(s.Stage))
		s.pending, s.records, s.recordBytes = newBacklog(s.work.Tasks), nil, 0
		if s.Sink == plan.ToDriver {
			s.records = make([][]byte, len(s.work.Tasks))
		}
	}
	if m.current = s; s.cuts != nil {
		m.broadcast(wire.Cuts{Stage: s.ID, Cuts: *s.cuts})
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
	s.cuts, s.samples = new(plan.ChooseCuts(s.Stage, s.samples, s.work.Bytes, m.context.Slots, m.maxBuckets)), nil
	m.broadcast(wire.Cuts{Stage: s.ID, Cuts: *s.cuts})
}

func (m *Master) endStage() {
	s := m.current
	if s.Sink == plan.ToShuffle && s.cuts == nil {
		m.cut() // there was no input
	}
	for _, earlier := range m.held {
		earlier.read = earlier.read || slices.ContainsFunc(s.Legs, func(l plan.Leg) bool { return l.From == earlier.ID })
	}
	switch {
	case s.HoldsOutput():
		s.output = m.sumUp(s)
		m.context.Held[s.ID], m.held = s.output, append(m.held, s)
		m.broadcast(m.hold(s))
	case s.Sink == plan.ToDriver:
		m.outcome.Records, m.collected = bytes.Join(s.records, nil), true
		m.broadcast(wire.Collected{Records: m.outcome.Records})
	default:
		m.outcome.Attempts[s.ID] = s.settled.attempts
	}
	m.current = nil
}

func (m *Master) sumUp(s *stage) *plan.Held {
	held, buckets := &plan.Held{Parts: s.Parts, Total: s.Total, Homes: make([]string, s.work.Buckets)}, s.work.Buckets
	if s.cuts != nil {
		held.Cuts, buckets = *s.cuts, s.cuts.Buckets()
	}
	held.Sizes = make([]kvbuffer.Size, buckets)
	var spills int64
	for c, h := range s.holdings {
		spills += h.counters[counter.Spills]
		for i, size := range h.sizes[:min(len(h.sizes), buckets)] {
			if held.Sizes[i].Add(size); s.Sink == plan.ToStore && size.Records > 0 {
				held.Homes[i] = c.Node
			}
		}
	}
	held.Reads = int(spills)/max(len(m.ring), 1) + requestsPerHost*max(len(m.ring)-1, 0)
	return held
}

func (m *Master) hold(s *stage) wire.Hold {
	hold := wire.Hold{Stage: s.ID, Held: s.output}
	for _, c := range m.ring {
		holder := wire.Holder{Container: c.ID, Host: c.Node, Address: c.address}
		if h := s.holdings[c]; h != nil {
			holder.Batches = h.batches
		}
		hold.Ring = append(hold.Ring, holder)
	}
	return hold
}
