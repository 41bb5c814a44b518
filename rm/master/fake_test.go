package master

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/simd"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

// made says which version of each task's output some data came from, through all stages.
type made map[[2]int]uint64

// merge reports false if the two disagree about a task.
func (m made) merge(other made) bool {
	for t, version := range other {
		if known, seen := m[t]; seen && known != version {
			return false
		}
		m[t] = version
	}
	return true
}

// fakeBatch stands for map output.
type fakeBatch struct {
	stage, id, buckets int
	from               made
	digest             uint64
}

// fakeContainer follows the protocol, and keeps track of where its data came from.
type fakeContainer struct {
	rm.Container
	dead      bool
	inbox     []wire.Message
	outbox    []Event
	commands  map[int]wire.Message // by slot
	open      map[int]*fakeBatch   // likewise
	sealed    map[int]*fakeBatch   // by ID
	shards    map[string]*fakeBatch
	holds     map[int]wire.Hold
	cuts      map[int]bool
	sampled   map[int]bool
	aborted   map[int]bool
	collected []made
	unsynced  []int
	parked    []bool
	hoards    map[int][]kvbuffer.Size
	copying   []wire.Protect
}

func newFakeContainer(granted rm.Container) *fakeContainer {
	c := &fakeContainer{
		Container: granted, commands: map[int]wire.Message{}, open: map[int]*fakeBatch{}, sealed: map[int]*fakeBatch{}, shards: map[string]*fakeBatch{},
		holds: map[int]wire.Hold{}, cuts: map[int]bool{}, sampled: map[int]bool{}, aborted: map[int]bool{}, hoards: map[int][]kvbuffer.Size{},
	}
	c.say(wire.Ready{Slots: c.Most.CPUs, Bucketing: plan.Bucketing{Size: 1 << 20, Many: 2048, Most: 16}, Address: transport.Address{Host: c.Node, TCP: uint16(c.ID)}})
	return c
}

func (c *fakeContainer) say(m wire.Message) { c.outbox = append(c.outbox, Heard{c.ID, m}) }

func (w *world) receive(c *fakeContainer) {
	switch m := c.inbox[0].(type) {
	case wire.Assign:
		w.command(c, m.Slot, m)
	case wire.Seal:
		w.command(c, m.Slot, m)
	case wire.Restore:
		w.command(c, m.Slot, m)
	case wire.Protect:
		c.copying = append(c.copying, m)
	case wire.Resize:
		c.parked = m.Parked
		c.say(wire.Resize{Version: m.Version})
	case wire.Tally:
		c.say(wire.Tally{Stage: m.Stage, Sizes: c.hoards[m.Stage]})
		delete(c.hoards, m.Stage)
	case wire.Abort:
		c.aborted[m.ID] = true
	case wire.Cuts:
		c.cuts[m.Stage] = true
	case wire.Hold:
		batches := 0
		for _, h := range m.Ring {
			batches += len(h.Batches)
		}
		if w.job.stages[m.Stage].Sink == plan.ToShuffle && m.Held.Sizes[0].Records < int64(batches) {
			w.Fatal("the sizes leave out a batch")
		}
		c.holds[m.Stage] = m
		delete(c.cuts, m.Stage)
	case wire.Collected:
		from := made{}
		for version := range slices.Chunk(m.Records, 8) {
			from.merge(w.returned[string(version)])
		}
		c.collected = append(c.collected, from)
	case wire.Drop:
		delete(c.holds, m.Stage)
		delete(c.cuts, m.Stage)
		maps.DeleteFunc(c.sealed, func(_ int, b *fakeBatch) bool { return b.stage == m.Stage })
	}
	c.inbox = c.inbox[1:]
}

func (w *world) command(c *fakeContainer, slot int, m wire.Message) {
	if c.commands[slot] != nil || c.parked != nil && c.parked[slot] {
		w.Fatal("a slot that is busy or parked has a command")
	}
	c.commands[slot] = m
}

func (w *world) reaches(from, to *fakeContainer) bool {
	return !to.dead && w.cutOff != [2]string{from.Node, to.Node}
}

// read gathers what a task reads, or names the container that fails it.
func (w *world) read(c *fakeContainer, stage int) (from made, source int) {
	from = made{}
	sources := w.job.sides[stage]
	for _, leg := range w.job.stages[stage].Legs {
		sources = append(slices.Clip(sources), leg.From)
	}
	for _, id := range sources {
		if _, known := c.holds[id]; id != 0 && !known {
			w.Fatalf("stage %d runs without the output of stage %d", stage, id)
		}
		for _, h := range c.holds[id].Ring {
			for _, batch := range h.Batches {
				if holder := w.container(h.Container); !w.reaches(c, holder) || holder.sealed[batch] == nil {
					return nil, holder.ID
				} else if !from.merge(holder.sealed[batch].from) {
					w.mixed = true
				}
			}
		}
	}
	for _, collected := range c.collected[:w.job.collects[stage]] {
		w.mixed = !from.merge(collected) || w.mixed
	}
	return from, 0
}

func (w *world) seal(c *fakeContainer, id int, hoard bool, b *fakeBatch) {
	c.sealed[b.id] = b
	sizes := slices.Repeat([]kvbuffer.Size{{Bytes: 1 << 18, Records: 1}}, b.buckets)
	if hoard {
		c.hoards[b.stage], sizes = kvbuffer.AddSizes(c.hoards[b.stage], sizes), nil
	}
	c.say(wire.Sealed{ID: id, Bytes: int64(b.buckets) << 18, Batch: task.Batch{Digest: b.digest, Sizes: sizes}})
}

func (w *world) work(c *fakeContainer, slot int) {
	switch m := c.commands[slot].(type) {
	case wire.Seal:
		if b := c.open[slot]; b == nil || b.id != m.Batch {
			w.Fatal("a batch that is not open is sealed")
		} else if w.fault(30) {
			c.say(wire.Failed{Batch: m.Batch})
		} else {
			w.seal(c, b.id, m.Hoard, b)
		}
		c.open[slot] = nil
	case wire.Restore:
		b, shards := w.saved[m.Copy.Name], 0
		for _, peer := range m.Peers {
			if peer.Host != "" && w.reaches(c, w.container(int(peer.TCP))) {
				b, shards = w.container(int(peer.TCP)).shards[m.Copy.Name], shards+1
			}
		}
		if c.open[slot] = nil; b == nil || shards < m.Code.Data || w.fault(10) {
			c.say(wire.Failed{Batch: m.ID})
		} else if b.digest != m.Digest {
			w.Fatal("the wrong copy is restored")
		} else {
			w.seal(c, m.ID, false, &fakeBatch{b.stage, m.Batch, b.buckets, b.from, b.digest})
		}
	case wire.Assign:
		if !w.attempt(c, slot, m.Attempt) {
			return
		}
	}
	delete(c.commands, slot)
}

// attempt reports false while it waits for the cuts.
func (w *world) attempt(c *fakeContainer, slot int, a plan.Attempt) bool {
	stage, from, source := w.job.stages[a.Stage], made(nil), 0
	if w.mixed = false; !c.aborted[a.ID] {
		from, source = w.read(c, a.Stage)
	}
	if from == nil || w.fault(15) {
		c.open[slot] = nil
		c.say(wire.Failed{Attempt: a.ID, Source: source, Stuck: from != nil && w.random.IntN(5) == 0})
		return true
	}
	if stage.Sink == plan.ToShuffle && !c.cuts[a.Stage] {
		if !c.sampled[a.ID] {
			c.sampled[a.ID] = true
			c.say(wire.Sampled{Stage: a.Stage})
		}
		return false
	}
	version := simd.Mix(uint64(a.Stage), uint64(a.Task.Index))
	for _, v := range from {
		version += simd.Mix(v, uint64(a.Stage))
	}
	if w.job.fickle[a.Stage] {
		version = w.random.Uint64()
	}
	if from[[2]int{a.Stage, a.Task.Index}] = version; w.mixed {
		from[tainted] = 1
	}
	result := task.Result{Counters: counter.Set{fmt.Sprint("stage", a.Stage): 1}, Took: w.job.taskTime}
	if stage.Sink == plan.ToOutput || a.Task.Index == 0 {
		temporary := fmt.Sprint(c.ID, ".", a.ID)
		result.Files = []output.Staged{{Temporary: temporary, Name: fmt.Sprint(a.Stage, "/", a.Task.Index)}}
		w.written[temporary], c.unsynced = from, append(c.unsynced, a.ID)
	}
	if stage.Sink == plan.ToDriver {
		result.Records = binary.BigEndian.AppendUint64(nil, version)
		w.returned[string(result.Records)] = from
	}
	if stage.HoldsOutput() {
		if c.open[slot] == nil || c.open[slot].id != a.Batch {
			c.open[slot] = &fakeBatch{stage: a.Stage, id: a.Batch, buckets: cmp.Or(a.Buckets, stage.Parts), from: made{}}
		}
		if c.open[slot].digest += version; !c.open[slot].from.merge(from) {
			c.open[slot].from[tainted] = 1
		}
	}
	c.say(wire.Done{Attempt: a.ID, Result: result})
	return true
}

// tainted marks data that mixes two runs of a task, which must not reach the output.
var tainted = [2]int{}

func (w *world) copy(c *fakeContainer) {
	m := c.copying[0]
	c.copying = c.copying[1:]
	b, answer := c.sealed[m.Batch], wire.Protected{ID: m.ID, Copy: wire.Copy{Name: fmt.Sprint(c.ID, ".", m.ID)}}
	for _, peer := range m.Peers {
		if holder := w.container(int(peer.TCP)); w.reaches(c, holder) {
			holder.shards[answer.Copy.Name] = b
		} else {
			b = nil
		}
	}
	if b == nil || w.fault(30) {
		answer.Error = "it failed"
	} else if len(m.Peers) == 0 {
		w.saved[answer.Copy.Name] = b
	}
	c.say(answer)
}
