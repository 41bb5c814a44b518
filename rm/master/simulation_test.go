package master

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/simd"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
)

var simulations = flag.Int("simulations", 1500, "how many fault schedules to run")

var tracing = flag.Bool("transcript", false, "log each event and action")

// fakeJob is a driver.
type fakeJob struct {
	submits [][]plan.Stage
	// These are by stage: the side data that it reads, how often the driver has collected
	// before it, and whether it emits other records each time.
	stages   map[int]plan.Stage
	sides    map[int][]int
	collects map[int]int
	fickle   map[int]bool
	taskTime time.Duration
}

func randomJob(r *rand.Rand) fakeJob {
	j := fakeJob{
		submits: make([][]plan.Stage, 1), stages: map[int]plan.Stage{}, sides: map[int][]int{}, collects: map[int]int{}, fickle: map[int]bool{},
		taskTime: time.Millisecond << r.IntN(13),
	}
	var drop, sides []int
	add := func(s plan.Stage, from ...int) int {
		s.ID, s.Parts, s.Drop, drop = len(j.stages)+1, 1+r.IntN(5), drop, nil
		for _, id := range from {
			if j.stages[id].Sink == plan.ToStore {
				s.Legs = append(s.Legs, plan.Leg{Source: plan.Stored, From: id})
			} else {
				s.Legs = append(s.Legs, plan.Leg{Source: plan.Shuffled, From: id, Whole: true})
			}
		}
		if from == nil {
			s.Legs = []plan.Leg{{Source: plan.Custom, Splits: make([]plan.Split, 1+r.IntN(12))}}
		}
		last := len(j.submits) - 1
		j.submits[last], j.stages[s.ID], j.sides[s.ID], j.collects[s.ID], j.fickle[s.ID] = append(j.submits[last], s), s, sides, last, r.IntN(4) == 0
		if s.Sink == plan.ToDriver {
			j.submits = append(j.submits, nil)
		}
		return s.ID
	}
	shuffle, write := plan.Stage{Sink: plan.ToShuffle}, plan.Stage{Sink: plan.ToOutput}
	if r.IntN(5) == 0 {
		sides = []int{add(plan.Stage{Sink: plan.ToStore, Side: true})}
	}
	switch r.IntN(7) {
	case 0:
		add(write)
	case 1:
		first := add(shuffle)
		second := add(shuffle, first)
		drop = []int{first}
		add(write, second)
	case 2:
		add(write, add(shuffle), add(shuffle))
	case 3:
		first := add(shuffle)
		add(write, first)
		add(write, first)
	case 4, 5:
		cache := add(plan.Stage{Sink: plan.ToStore})
		for range 1 + r.IntN(3) {
			shuffled := add(shuffle, cache)
			next := add(plan.Stage{Sink: plan.ToStore}, shuffled)
			drop = []int{shuffled}
			add(plan.Stage{Sink: plan.ToDriver}, next)
			drop, cache = []int{cache}, next
		}
		add(write, cache)
	default:
		add(write, add(shuffle))
	}
	return j
}

// world is a real resource manager, master and journal, amid fake containers and random faults.
type world struct {
	*testing.T
	random             *rand.Rand
	job                fakeJob
	config             Config
	manager            rm.Manager
	managing           []rm.Event
	master             *Master
	containers, active []*fakeContainer
	hosts              int
	faults             int
	cutOff             [2]string // a pair of hosts that cannot talk
	mixed              bool
	down               map[string]bool

	entries   []journal.Entry
	written   map[string]made // by temporary name
	returned  map[string]made // by the records
	committed map[string]string
	saved     map[string]*fakeBatch
	submitted int
	finish    *Finish
	trace     uint64
}

var errStopped = errors.New("stopped")

func (w *world) container(id int) *fakeContainer { return w.containers[id-1] }

// rival is another job, which comes and goes.
const rival = "rival"

func (w *world) manage(e rm.Event) {
	if w.managing = append(w.managing, e); len(w.managing) > 1 {
		return
	}
	for n := 0; len(w.managing) > 0; w.managing, n = w.managing[1:], n+1 {
		if n == 10_000 {
			w.Fatal("the resource manager does not settle")
		}
		w.perform(w.managing[0])
	}
}

func (w *world) perform(e rm.Event) {
	if down, ok := e.(rm.NodeDown); ok {
		w.down[down.Node] = true
	}
	for _, action := range w.manager.Step(e) {
		switch a := action.(type) {
		case rm.Revoke:
			w.container(a.ID).dead = true
			w.step(Lost{Container: a.ID})
		case rm.Grant:
			if a.Version == 1 {
				w.containers = append(w.containers, newFakeContainer(a.Container))
				w.active = append(w.active, w.container(a.ID))
			}
			if c := w.container(a.ID); a.Job == rival { // which gives way at once
				c.dead, c.outbox = true, nil
				w.manage(rm.Yield{Container: a.ID, Version: a.Version})
			} else {
				w.step(Granted{a.Container})
			}
		}
	}
}

func (w *world) step(e Event) {
	var later []rm.Event
	if _, tick := e.(Tick); *tracing && !tick {
		w.Logf("%T %.300s", e, fmt.Sprintf("%+v", e))
	}
	for _, action := range w.master.Step(e) {
		if *tracing {
			w.Logf("    %T %.200s", action, fmt.Sprintf("%+v", action))
		}
		switch a := action.(type) {
		case Ask:
			later = append(later, a.Ask)
		case Yield:
			later = append(later, a.Yield)
		case Send:
			w.container(a.Container).inbox = append(w.container(a.Container).inbox, a.Message)
			w.trace = simd.Mix(w.trace, uint64(a.Container))
		case Record:
			w.record(a)
		case Discard:
			for _, f := range a.Files {
				delete(w.committed, f.Name)
			}
		case Unsave:
			maps.DeleteFunc(w.saved, func(name string, _ *fakeBatch) bool { return slices.Contains(a.Names, name) })
		case Expel:
			if w.container(a.ID).dead = true; a.Withdraw {
				later = append(later, rm.NodeDown{Node: a.Node})
			} else {
				later = append(later, rm.Release{Container: a.ID})
			}
		case Finish:
			w.finish = &a
		}
	}
	for _, e := range later {
		w.manage(e)
	}
}

func (w *world) record(r Record) {
	for _, f := range r.Files {
		if w.committed[f.Name] != "" {
			w.Fatalf("%s is committed twice", f.Name)
		}
		w.committed[f.Name], r.Result.Files = f.Temporary, append(r.Result.Files, journal.File{Name: f.Name, Stamp: f.Temporary})
	}
	w.entries = append(w.entries, r.Entry)
}

func (w *world) past() *journal.Past {
	past := &journal.Past{}
	for _, e := range w.entries {
		past.Apply(e)
	}
	return past
}

// restart begins a run from the journal, as the launcher does, less its last entries.
func (w *world) restart(lost int, successor bool) {
	w.entries = w.entries[:len(w.entries)-lost]
	past, kept := w.past(), map[string]string{}
	for _, id := range slices.Sorted(maps.Keys(past.Stages)) {
		for _, r := range past.Stages[id].Results {
			if slices.ContainsFunc(r.Files, func(f journal.File) bool { return w.committed[f.Name] != f.Stamp }) {
				w.entries = append(w.entries, journal.Entry{Stage: id, Undo: r.ID})
				continue
			}
			for _, f := range r.Files {
				kept[f.Name] = f.Stamp
			}
		}
	}
	if w.committed, w.submitted = kept, 0; successor {
		w.master = w.master.Successor(w.past())
	} else {
		w.master = New(w.config, w.past())
	}
	w.manage(rm.Ask{Job: "job"})
	for _, c := range slices.Clone(w.containers) {
		if c.Job != rival {
			c.dead, c.outbox = true, slices.DeleteFunc(c.outbox, func(e Event) bool { lost, ok := e.(Lost); return !ok || lost.Crashed })
			w.manage(rm.Release{Container: c.ID})
		}
	}
	w.finish = &Finish{}
}

func (w *world) fault(oneIn int) bool {
	if w.faults == 0 || w.random.IntN(oneIn) > 0 {
		return false
	}
	w.faults--
	return true
}

// turn lets one thing happen. Each link keeps its order, but they may be any time apart.
func (w *world) turn() {
	w.active = slices.DeleteFunc(w.active, func(c *fakeContainer) bool { return c.dead && len(c.outbox) == 0 })
	c := &fakeContainer{dead: true}
	if len(w.active) > 0 {
		c = w.active[w.random.IntN(len(w.active))]
	}
	switch choice := w.random.IntN(12); {
	case w.fault(1500):
		w.restart(w.random.IntN(min(len(w.entries), 6)+1), false)
	case w.fault(1400):
		w.step(Halt{Err: errStopped})
	case choice == 0:
		w.step(Tick{})
		w.manage(rm.Tick{})
		if w.config.SharedSlots > 0 && w.random.IntN(20) == 0 {
			w.manage(rm.Ask{Job: rival, Tasks: w.random.IntN(2) * w.random.IntN(20)})
		}
	case choice < 4 && len(c.outbox) > 0:
		e := c.outbox[0]
		if w.random.IntN(20) > 0 { // or else it comes twice
			c.outbox = c.outbox[1:]
		}
		if lost, ok := e.(Lost); ok && !lost.Crashed {
			w.manage(rm.NodeDown{Node: c.Node})
		} else if w.step(e); ok {
			w.manage(rm.Release{Container: c.ID})
		}
	case c.dead:
	case w.fault(200):
		// The first host stays, so that the job can always end well.
		lost := Lost{Container: c.ID, Crashed: c.Node == "h0" || w.random.IntN(2) == 0}
		lost.OverMemory = lost.Crashed && w.random.IntN(3) == 0
		c.dead, c.outbox = true, append(c.outbox[:w.random.IntN(len(c.outbox)+1)], lost)
	case choice < 7 && len(c.inbox) > 0:
		w.receive(c)
	case choice == 7 && len(c.unsynced) > 0:
		synced := wire.Synced{Attempt: c.unsynced[0]}
		if c.unsynced = c.unsynced[1:]; w.fault(30) {
			synced.Error = "no space"
		}
		c.say(synced)
	case choice == 8 && len(c.copying) > 0:
		w.copy(c)
	default:
		w.work(c, w.random.IntN(c.Most.CPUs))
	}
}

// run reports whether the job succeeded, which it need not once it has no host.
func (w *world) run() bool {
	w.restart(0, false)
	for turns := 0; turns < 500_000; turns++ {
		switch f := w.finish; {
		case len(w.down) == w.hosts:
			return false
		case f == nil:
			w.turn()
		case errors.Is(f.Err, ErrStartOver), errors.Is(f.Err, errStopped):
			w.restart(0, f.Err != errStopped)
		case f.Err != nil && strings.Contains(f.Err.Error(), "attempts"):
			w.Fatalf("a task was blamed for more faults than there were: %v", f.Err)
		case f.Err != nil:
			return false
		case w.submitted == len(w.job.submits):
			w.step(Returned{})
			return true
		default:
			w.finish, w.submitted = nil, w.submitted+1
			w.step(Submit{w.job.submits[w.submitted-1]})
		}
	}
	w.Fatal("the job does not end")
	return false
}

func (w *world) checkOutput() {
	all := made{}
	for name, temporary := range w.committed {
		if !all.merge(w.written[temporary]) || all[tainted] != 0 {
			w.Fatalf("%s mixes two runs of a task", name)
		}
	}
	past := w.past()
	for id, s := range w.job.stages {
		tasks := len(past.Stages[id].Plan.Tasks)
		for i := range tasks {
			if (s.Sink == plan.ToOutput || i == 0) && w.committed[fmt.Sprint(id, "/", i)] == "" || all[[2]int{id, i}] == 0 {
				w.Fatalf("task %d of stage %d is missing from the output", i, id)
			}
		}
		if got := w.master.Counters[fmt.Sprint("stage", id)]; got != int64(tasks) {
			w.Fatalf("stage %d counts %d tasks of %d", id, got, tasks)
		}
	}
}

func simulate(t *testing.T, seed int) (w *world, succeeded bool) {
	t.Helper()
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	w = &world{
		T: t, random: r, job: randomJob(r), hosts: 1 + r.IntN(6), faults: r.IntN(10),
		down: map[string]bool{}, written: map[string]made{}, returned: map[string]made{}, saved: map[string]*fakeBatch{},
	}
	w.config = Config{Job: "job", Attempts: w.faults + 1, Speculate: r.IntN(3) > 0, Protect: []Protection{ProtectAuto, ProtectAlways, ProtectNever}[r.IntN(3)]}
	for i := range w.hosts {
		w.manage(rm.NodeUp{Node: fmt.Sprint("h", i), Rack: fmt.Sprint(i % 2), Resources: rm.Resources{CPUs: 1 + r.IntN(3), Memory: mem.GiB}})
	}
	w.manage(rm.Configure{Queues: []rm.Queue{{Share: 1, Ceiling: 1}}, Grace: time.Second})
	if w.manage(rm.JobUp{Job: "job"}); r.IntN(3) == 0 {
		w.config.SharedSlots = 2 * w.hosts
		w.manage(rm.JobUp{Job: rival})
	}
	if r.IntN(5) == 0 {
		w.cutOff = [2]string{"h0", "h1"}
	}
	if succeeded = w.run(); succeeded {
		w.checkOutput()
	}
	return w, succeeded
}

func TestEveryTaskCountsOnceWhateverFails(t *testing.T) {
	ran, succeeded, total := 0, 0, counter.Set{}
	for seed := range *simulations {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w, ok := simulate(t, seed)
			if total.Merge(w.master.Counters); ok {
				succeeded++
			}
			if ran++; seed%10 == 0 {
				if again, _ := simulate(t, seed); again.trace != w.trace {
					t.Error("the seed does not replay its run")
				}
			}
		})
	}
	if t.Logf("%d of %d jobs succeeded", succeeded, ran); succeeded < ran*97/100 {
		t.Fail()
	}
	for _, name := range []string{counter.FailedAttempts, counter.SpeculativeAttempts, counter.RedoneTasks, counter.ResumedTasks, counter.RestoredTasks, counter.RebuiltTasks} {
		if t.Log(name, total[name]); total[name] == 0 && ran > 100 {
			t.Fail()
		}
	}
}
