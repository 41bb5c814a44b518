package master

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

var simulations = flag.Int("simulations", 2000, "how many fault schedules to run")

// made says which attempt of each task some data came from, through all stages.
type made map[[2]int]int

// merge reports false if the two disagree about a task.
func (m made) merge(other made) bool {
	for t, attempt := range other {
		if known, seen := m[t]; seen && known != attempt {
			return false
		}
		m[t] = attempt
	}
	return true
}

// fakeContainer follows the protocol, and keeps track of where its data came from.
type fakeContainer struct {
	rm.Container
	dead      bool
	inbox     []wire.Message
	outbox    []Event
	commands  map[int]wire.Message // by slot
	open      map[int]int          // each slot's batch
	batches   map[int]made
	sealed    map[int]bool
	holds     map[int]wire.Hold
	cuts      map[int]bool
	sampled   map[int]bool
	unsynced  []int
	stageOfID map[int]int // of batches
}

// world is a real resource manager and master, amid fake containers and random faults.
type world struct {
	*testing.T
	random     *rand.Rand
	manager    rm.Manager
	master     *Master
	containers []*fakeContainer
	hosts      int
	faults     int
	cutOff     [2]string // a pair of hosts that cannot talk

	written   map[string]made // by temporary name
	committed map[string]string
	finish    *Finish
}

func (w *world) container(id int) *fakeContainer { return w.containers[id-1] }

func (w *world) manage(e rm.Event) {
	for _, action := range w.manager.Step(e) {
		switch a := action.(type) {
		case rm.Revoke:
			w.step(Lost{Container: a.ID})
		case rm.Grant:
			c := &fakeContainer{
				Container: a.Container, commands: map[int]wire.Message{}, open: map[int]int{}, batches: map[int]made{}, sealed: map[int]bool{},
				holds: map[int]wire.Hold{}, cuts: map[int]bool{}, sampled: map[int]bool{}, stageOfID: map[int]int{},
			}
			w.containers = append(w.containers, c)
			c.say(wire.Ready{Slots: a.CPUs, MaxBuckets: 16})
			w.step(Granted{a.Container})
		}
	}
}

func (c *fakeContainer) say(m wire.Message) { c.outbox = append(c.outbox, Heard{c.ID, m}) }

func (w *world) step(e Event) {
	var expelled []string
	for _, action := range w.master.Step(e) {
		switch a := action.(type) {
		case Ask:
			w.manage(a.Ask)
		case Send:
			w.container(a.Container).inbox = append(w.container(a.Container).inbox, a.Message)
		case Commit:
			if f := a.Files[0]; w.committed[f.Name] != "" {
				w.Fatalf("%s is committed twice", f.Name)
			} else {
				w.committed[f.Name] = f.Temporary
			}
		case Discard:
			delete(w.committed, a.Files[0].Name)
		case Expel:
			w.container(a.ID).dead, expelled = true, append(expelled, a.Node)
		case Finish:
			w.finish = &a
		}
	}
	for _, host := range expelled {
		w.manage(rm.NodeDown{Node: host})
	}
}

func (w *world) fault(oneIn int) bool {
	if w.faults == 0 || w.random.IntN(oneIn) > 0 {
		return false
	}
	w.faults--
	return true
}

func (c *fakeContainer) receive() {
	switch m := c.inbox[0].(type) {
	case wire.Assign:
		c.commands[m.Slot] = m
	case wire.Seal:
		c.commands[m.Slot] = m
	case wire.Cuts:
		c.cuts[m.Stage] = true
	case wire.Hold:
		c.holds[m.Stage] = m
		delete(c.cuts, m.Stage)
	case wire.Drop:
		delete(c.holds, m.Stage)
		maps.DeleteFunc(c.sealed, func(batch int, _ bool) bool { return c.stageOfID[batch] == m.Stage })
	}
	c.inbox = c.inbox[1:]
}

// read gathers what a task reads, or names the container that fails it.
func (w *world) read(c *fakeContainer, stage plan.Stage) (from made, source int) {
	from = made{}
	for _, leg := range stage.Legs {
		if _, known := c.holds[leg.From]; leg.From != 0 && !known {
			return nil, c.ID
		}
		for _, h := range c.holds[leg.From].Ring {
			holder := w.container(h.Container)
			for _, batch := range h.Batches {
				if holder.dead || !holder.sealed[batch] || w.cutOff == [2]string{c.Node, holder.Node} {
					return nil, holder.ID
				}
				if !from.merge(holder.batches[batch]) {
					w.Fatal("a task read two runs of another")
				}
			}
		}
	}
	return from, 0
}

func (w *world) work(c *fakeContainer, slot int, stages []plan.Stage) {
	switch m := c.commands[slot].(type) {
	case wire.Seal:
		switch {
		case w.fault(30):
			c.say(wire.Failed{Batch: m.Batch})
		case c.open[slot] != m.Batch:
			w.Fatal("a batch that is not open is sealed")
		default:
			c.sealed[m.Batch] = true
			c.say(wire.Sealed{Batch: m.Batch, Sizes: slices.Repeat([]kvbuffer.Size{{Bytes: 1 << 20, Records: 1}}, 64)})
		}
		c.open[slot] = 0
	case wire.Assign:
		a, stage := m.Attempt, stages[m.Attempt.Stage-1]
		from, source := w.read(c, stage)
		if source != 0 || w.fault(15) {
			c.open[slot] = 0
			c.say(wire.Failed{Attempt: a.ID, Source: source})
			break
		}
		// A task that waits for the cuts of a stage that is set aside ends by its Abort.
		if stage.Sink == plan.ToShuffle && !c.cuts[a.Stage] && w.master.byID[c.ID] != nil && !w.master.byID[c.ID].slots[slot].void {
			if !c.sampled[a.ID] {
				c.sampled[a.ID] = true
				c.say(wire.Sampled{Stage: a.Stage})
			}
			return
		}
		from[[2]int{a.Stage, a.Task.Index}] = a.ID
		result := task.Result{Counters: counter.Set{fmt.Sprint("stage", a.Stage): 1}}
		if stage.Sink == plan.ToOutput || a.Task.Index == 0 {
			result.Files = []output.Staged{{Temporary: strconv.Itoa(a.ID), Name: fmt.Sprint(a.Stage, "/", a.Task.Index)}}
			w.written[strconv.Itoa(a.ID)], c.unsynced = from, append(c.unsynced, a.ID)
		}
		if stage.HoldsOutput() {
			if c.open[slot] != a.Batch {
				c.open[slot], c.batches[a.Batch], c.stageOfID[a.Batch] = a.Batch, made{}, a.Stage
			}
			maps.Copy(c.batches[a.Batch], from)
		}
		c.say(wire.Done{Attempt: a.ID, Result: result})
	}
	delete(c.commands, slot)
}

// turn lets one thing happen. Each link keeps its order, but they may be any time apart.
func (w *world) turn(stages []plan.Stage) {
	c := w.containers[len(w.containers)-1-w.random.IntN(min(len(w.containers), 3*w.hosts+w.random.IntN(len(w.containers))))]
	switch choice := w.random.IntN(10); {
	case choice == 0:
		w.step(Tick{})
	case choice < 4 && len(c.outbox) > 0:
		e := c.outbox[0]
		if w.random.IntN(20) > 0 { // or else it comes twice
			c.outbox = c.outbox[1:]
		}
		if lost, ok := e.(Lost); ok && !lost.Crashed {
			w.manage(rm.NodeDown{Node: c.Node})
		} else if w.step(e); ok && w.finish == nil {
			w.manage(rm.Release{Container: c.ID})
		}
	case c.dead:
	case w.fault(150):
		// The first host stays, so that the job can always end well.
		c.dead, c.outbox = true, append(c.outbox[:w.random.IntN(len(c.outbox)+1)], Lost{Container: c.ID, Crashed: c.Node == "h0" || w.random.IntN(2) == 0})
	case choice < 7 && len(c.inbox) > 0:
		c.receive()
	case choice == 7 && len(c.unsynced) > 0:
		c.say(wire.Synced{Attempt: c.unsynced[0]})
		c.unsynced = c.unsynced[1:]
	default:
		w.work(c, w.random.IntN(c.CPUs), stages)
	}
}

func randomStages(r *rand.Rand) (stages []plan.Stage, tasks map[int]int) {
	tasks = map[int]int{}
	add := func(sink plan.Sink, from ...int) int {
		s := plan.Stage{ID: len(stages) + 1, Sink: sink, Parts: 1 + r.IntN(5)}
		if len(stages) > 0 && stages[len(stages)-1].Legs[0].From != 0 && r.IntN(2) == 0 && !slices.Contains(from, stages[len(stages)-1].Legs[0].From) {
			s.Drop = []int{stages[len(stages)-1].Legs[0].From}
		}
		for _, id := range from {
			s.Legs, tasks[s.ID] = append(s.Legs, plan.Leg{Source: plan.Shuffled, From: id, Whole: true}), tasks[s.ID]+stages[id-1].Parts
		}
		if from == nil {
			tasks[s.ID] = 1 + r.IntN(12)
			s.Legs = []plan.Leg{{Source: plan.Custom, Splits: make([]plan.Split, tasks[s.ID])}}
		}
		stages = append(stages, s)
		return s.ID
	}
	switch r.IntN(5) {
	case 0:
		add(plan.ToOutput)
	case 1:
		add(plan.ToOutput, add(plan.ToShuffle, add(plan.ToShuffle)))
	case 2:
		add(plan.ToOutput, add(plan.ToShuffle), add(plan.ToShuffle))
	case 3:
		add(plan.ToOutput, add(plan.ToShuffle))
		add(plan.ToOutput, 1)
	default:
		add(plan.ToOutput, add(plan.ToShuffle))
	}
	return stages, tasks
}

// simulate reports whether the job succeeded, which it need not once it has no host.
func simulate(t *testing.T, seed int) bool {
	t.Helper()
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	w := &world{T: t, random: r, hosts: 1 + r.IntN(5), faults: r.IntN(8), written: map[string]made{}, committed: map[string]string{}}
	w.master = New(Config{Job: "job", Attempts: w.faults + 1})
	for i := range w.hosts {
		w.manage(rm.NodeUp{Node: fmt.Sprint("h", i), Resources: rm.Resources{CPUs: 1 + r.IntN(3), Memory: mem.GiB}})
	}
	if r.IntN(5) == 0 {
		w.cutOff = [2]string{"h0", "h1"}
	}
	stages, tasks := randomStages(r)
	w.step(Submit{stages})
	for turns := 0; w.finish == nil || errors.Is(w.finish.Err, ErrStartOver); turns++ {
		if w.finish != nil {
			for _, c := range w.containers {
				c.dead, c.outbox = true, slices.DeleteFunc(c.outbox, func(e Event) bool { lost, ok := e.(Lost); return !ok || lost.Crashed })
			}
			clear(w.committed)
			w.master, w.finish = w.master.Successor(), nil
			w.manage(rm.JobDone{Job: "job"})
			w.step(Submit{stages})
		}
		if w.turn(stages); turns > 200_000 {
			t.Fatal("the job does not end")
		}
	}
	if w.finish.Err != nil {
		if strings.Contains(w.finish.Err.Error(), "attempts") {
			t.Fatalf("a task was blamed for more faults than there were: %v", w.finish.Err)
		}
		return false
	}
	all := made{}
	for name, temporary := range w.committed {
		if !all.merge(w.written[temporary]) {
			t.Fatalf("%s mixes two runs of a task", name)
		}
	}
	for _, s := range stages {
		for i := range tasks[s.ID] {
			if all[[2]int{s.ID, i}] == 0 || s.Sink == plan.ToOutput && w.committed[fmt.Sprint(s.ID, "/", i)] == "" {
				t.Fatalf("task %d of stage %d is missing from the output", i, s.ID)
			}
		}
		if got := w.master.Counters[fmt.Sprint("stage", s.ID)]; got != int64(tasks[s.ID]) {
			t.Fatalf("stage %d counts %d tasks of %d", s.ID, got, tasks[s.ID])
		}
	}
	return true
}

func TestEveryTaskCountsOnceWhateverFails(t *testing.T) {
	ran, succeeded := 0, 0
	for seed := range *simulations {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			if ran++; simulate(t, seed) {
				succeeded++
			}
		})
	}
	if t.Logf("%d of %d jobs succeeded", succeeded, ran); succeeded < ran*97/100 {
		t.Fail()
	}
}
