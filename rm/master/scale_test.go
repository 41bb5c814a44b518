package master

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
)

// BenchmarkMillionTasks runs a map stage of 1,000,000 tasks and a reduce stage of 10,000 on 10,000 nodes
// of 16 processors, through the real resource manager and master. Containers answer at once.
func BenchmarkMillionTasks(b *testing.B) {
	const nodes, cpus, maps, parts = 10_000, 16, 1_000_000, 10_000
	sizes := slices.Repeat([]kvbuffer.Size{{Bytes: 1 << 20, Records: 1}}, parts)
	for b.Loop() {
		var manager rm.Manager
		for i := range nodes {
			manager.Step(rm.NodeUp{Node: fmt.Sprint("n", i), Resources: rm.Resources{CPUs: cpus, Memory: 64 * mem.GiB}})
		}
		manager.Step(rm.JobUp{Job: "job"})
		m, peak := New(Config{Job: "job", Attempts: 4, Speculate: true, Protect: ProtectAuto}, &journal.Past{}), uint64(0)
		queue := []Event{Submit{[]plan.Stage{
			{ID: 1, Sink: plan.ToShuffle, Parts: parts, Legs: []plan.Leg{{Source: plan.Custom, Splits: make([]plan.Split, maps)}}},
			{ID: 2, Sink: plan.ToOutput, Legs: []plan.Leg{{Source: plan.Shuffled, From: 1}}},
		}}}
		for n := 1; len(queue) > 0; n, queue = n+1, queue[1:] {
			for _, action := range m.Step(queue[0]) {
				switch a := action.(type) {
				case Ask:
					var ready []Event
					for _, granted := range manager.Step(a.Ask) {
						if grant, ok := granted.(rm.Grant); ok {
							queue, ready = append(queue, Granted(grant)), append(ready, Heard{grant.ID, wire.Ready{Slots: cpus, Bucketing: plan.Bucketing{Size: 1 << 20, Many: 2048, Most: parts}}})
						}
					}
					queue = append(append(queue, ready...), Heard{1, wire.Sampled{Stage: 1}}, Tick{}, Tick{}, Tick{})
				case Send:
					switch message := a.Message.(type) {
					case wire.Assign:
						queue = append(queue, Heard{a.Container, wire.Done{Attempt: message.Attempt.ID, Result: task.Result{Counters: counter.Set{counter.Tasks: 1}}}})
					case wire.Seal:
						queue = append(queue, Heard{a.Container, wire.Sealed{ID: message.Batch, Bytes: 1 << 30}})
					case wire.Tally:
						queue = append(queue, Heard{a.Container, wire.Tally{Stage: 1, Sizes: sizes}})
					}
				}
			}
			if n%10_000 == 0 {
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				peak, queue = max(peak, stats.Sys), append(queue, Tick{})
			}
		}
		if m.Counters[counter.Tasks] != maps+parts || m.last != nil {
			b.Fatalf("%d tasks ran", m.Counters[counter.Tasks])
		}
		b.Log("memory from the system:", humanize.IBytes(peak))
	}
}
