package master

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
)

// sampleTicks is how long the first sample waits for the rest. A slow task, or
// one that waits for memory held by a sampled one, must not hold up the stage.
const sampleTicks = 3

// requestsPerHost is how many reads of a spill cost as much as a request to a host.
const requestsPerHost = 8

// stage is the state of the stage being run.
type stage struct {
	plan.Stage
	work    plan.Work
	shape   string
	backlog *backlog

	running, open int // attempts, and batches not yet sealed
	done          int
	doneWeight    float64
	status        string
	unsynced      map[int][]output.Staged // by attempt

	samples      []plan.Sample
	sampleWait   int
	cuts         *bucket.Cuts
	held         *plan.Held
	batches      map[*container][]int
	records      [][]byte // by task
	recordBytes  int
	spillsBefore int64
}

func (s *stage) complete() bool {
	return s.done == len(s.work.Tasks) && s.open == 0 && len(s.unsynced) == 0
}

func (m *Master) startStage(planned plan.Stage) {
	for _, id := range planned.Drop {
		delete(m.context.Held, id)
		m.broadcast(wire.Drop{Stage: id})
	}
	var usable []*slot
	usableHosts := map[string]bool{}
	for _, slot := range m.slots {
		if c := slot.container; slot.index < planned.Need.Fit(c.CPUs, c.Memory) {
			usable, usableHosts[c.Node] = append(usable, slot), true
		}
	}
	s := &stage{Stage: planned, work: m.context.Cut(planned), shape: planned.Shape(), batches: map[*container][]int{}}
	s.unsynced = map[int][]output.Staged{}
	s.backlog = newBacklog(s.work.Tasks, func(host string) bool { return usableHosts[host] })
	s.held = &plan.Held{Parts: s.Parts, Total: s.Total, Sizes: make([]kvbuffer.Size, s.work.Buckets), Homes: make([]string, s.work.Buckets)}
	if s.Sink == plan.ToDriver {
		s.records = make([][]byte, len(s.work.Tasks))
	}
	m.current, s.spillsBefore = s, m.Counters[counter.Spills]
	if len(usable) == 0 {
		m.fail(fmt.Errorf("each task of %s asks for %d CPUs and %s, which no host has to spare", s.Name(), max(s.Need.CPUs, 1), humanize.IBytes(uint64(s.Need.Memory))))
		return
	}
	// No host takes another's task before all have had their own.
	for _, slot := range usable {
		m.assign(slot, s.backlog.takeLocal(slot.container.Node))
	}
	for _, slot := range usable {
		if slot.attempt == nil {
			m.employ(slot)
		}
	}
}

// employ gives an idle slot its next task or, if there is none, seals its batch.
func (m *Master) employ(slot *slot) {
	if m.assign(slot, m.current.backlog.take(slot.container.Node)); slot.attempt == nil && slot.batch != 0 {
		slot.sealing = true
		m.do(Send{slot.container.ID, wire.Seal{Slot: slot.index}})
	}
}

func (m *Master) assign(slot *slot, t *plan.Task) {
	if t == nil {
		return
	}
	s := m.current
	if s.HoldsOutput() && slot.batch == 0 {
		m.lastBatch++
		slot.batch, s.open = m.lastBatch, s.open+1
	}
	m.lastAttempt++
	s.running++
	slot.progress, slot.attempt = 0, &plan.Attempt{
		ID: m.lastAttempt, Stage: s.ID, Shape: s.shape, Task: *t,
		Batch: slot.batch, Buckets: s.work.Buckets, SampleKeys: s.work.SampleKeys,
	}
	m.do(Send{slot.container.ID, wire.Assign{Slot: slot.index, Attempt: *slot.attempt}})
}

func (m *Master) sampled(message wire.Sampled) {
	if s := m.current; message.Stage == s.ID && s.cuts == nil {
		// No attempt ends before it has the cuts, so this many samples are all.
		if s.samples = append(s.samples, message.Sample); len(s.samples) == s.running {
			m.cut()
		}
	}
}

func (m *Master) tick() {
	if s := m.current; len(s.samples) > 0 {
		if s.sampleWait++; s.sampleWait == sampleTicks {
			m.cut()
		}
	}
}

func (m *Master) cut() {
	s := m.current
	cuts := plan.ChooseCuts(s.Stage, s.samples, s.work.Bytes, m.context.Slots, m.maxBuckets)
	s.cuts, s.samples, s.held.Cuts, s.held.Sizes = &cuts, nil, cuts, make([]kvbuffer.Size, cuts.Buckets())
	m.broadcast(wire.Cuts{Stage: s.ID, Cuts: cuts})
}

func (m *Master) done(slot *slot, message wire.Done) {
	if slot.attempt == nil || slot.attempt.ID != message.Attempt {
		return
	}
	s, t, result := m.current, slot.attempt.Task, message.Result
	slot.attempt, s.running, s.done, s.doneWeight = nil, s.running-1, s.done+1, s.doneWeight+s.weight(t)
	if err := m.accept(result); err != nil {
		m.fail(err)
		return
	}
	if s.Sink == plan.ToDriver {
		if s.records[t.Index], s.recordBytes = result.Records, s.recordBytes+len(result.Records); s.recordBytes > task.MaxCollected {
			m.fail(task.ErrTooMuchCollected)
			return
		}
	}
	m.employ(slot)
	if s.Sink == plan.ToOutput {
		m.outcome.Attempts[s.ID] = append(m.outcome.Attempts[s.ID], message.Attempt)
	}
	if len(result.Files) > 0 {
		s.unsynced[message.Attempt] = result.Files
	}
}

// accept adds a result's counts, and applies the checks that span tasks.
func (m *Master) accept(result task.Result) (err error) {
	m.Counters.Merge(result.Counters)
	for _, a := range m.allowances {
		err = cmp.Or(err, a.Check(m.Counters[a.Counter], errors.New(result.Fault)))
	}
	for _, input := range slices.Sorted(maps.Keys(result.Headers)) {
		err = cmp.Or(err, m.headers.Agree(input, result.Headers[input]))
	}
	return err
}

func (m *Master) synced(c *container, message wire.Synced) {
	files, awaited := m.current.unsynced[message.Attempt]
	switch delete(m.current.unsynced, message.Attempt); {
	case !awaited:
	case message.Error != "":
		m.fail(fmt.Errorf("writing the output on %s failed: %s", c.Node, message.Error))
	default:
		m.do(Commit{files})
	}
}

func (m *Master) sealed(slot *slot, message wire.Sealed) {
	if !slot.sealing {
		return
	}
	s, c := m.current, slot.container
	s.batches[c] = append(s.batches[c], slot.batch)
	slot.batch, slot.sealing, s.open = 0, false, s.open-1
	m.Counters.Merge(message.Counters)
	for i, size := range message.Sizes[:min(len(message.Sizes), len(s.held.Sizes))] {
		if s.held.Sizes[i].Add(size); s.Sink == plan.ToStore && size.Records > 0 {
			s.held.Homes[i] = c.Node
		}
	}
}

func (m *Master) endStage() {
	s := m.current
	if s.Sink == plan.ToShuffle && s.cuts == nil {
		m.cut() // there was no input
	}
	switch {
	case s.HoldsOutput():
		hold := wire.Hold{Stage: s.ID, Held: s.held}
		for _, c := range m.ring {
			hold.Ring = append(hold.Ring, wire.Holder{Container: c.ID, Host: c.Node, Address: c.address, Batches: s.batches[c]})
		}
		s.held.Reads = int(m.Counters[counter.Spills]-s.spillsBefore)/len(m.ring) + requestsPerHost*(len(m.ring)-1)
		m.context.Held[s.ID] = s.held
		m.broadcast(hold)
	case s.Sink == plan.ToDriver:
		m.outcome.Records = bytes.Join(s.records, nil)
		m.broadcast(wire.Collected{Records: m.outcome.Records})
	}
	m.current = nil
}
