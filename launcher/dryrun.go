package launcher

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/node"
)

var errDryRun = errors.New("this is a dry run")

// dryRun is what a job would do. It takes a shuffle to be as large as its input.
type dryRun struct {
	Hosts  []dryHost  `json:"hosts"`
	Stages []dryStage `json:"stages"`
	// MemoryNeeded is the `memory` of a host. The others are over all hosts.
	MemoryNeeded  int64 `json:"memory_needed"`
	Shuffled      int64 `json:"shuffled"`
	Held          int64 `json:"held"`
	ScratchNeeded int64 `json:"scratch_needed"`
	Scratch       int64 `json:"scratch"`
}

type dryHost struct {
	Name    string `json:"name"`
	CPUs    int    `json:"cpus"`
	Memory  int64  `json:"memory"`
	Scratch int64  `json:"scratch"`
}

type dryStage struct {
	Name string `json:"name"`
	// Tasks is zero where that depends on the data.
	Tasks int   `json:"tasks"`
	Bytes int64 `json:"bytes"`
	Parts int   `json:"parts"`
}

// describe takes the place of running the driver's first stages.
func (r *run) describe(stages []plan.Stage) error {
	d, context := &dryRun{}, plan.Context{Inputs: r.spec.Inputs, SplitSize: r.spec.SplitSize}
	for _, h := range r.job.Hosts {
		budget := mem.Divide(int(h.Memory), h.CPUs)
		d.Hosts, d.Scratch = append(d.Hosts, dryHost{h.Name, h.CPUs, h.Memory, h.Room}), d.Scratch+h.Room
		context.Slots, d.Held = context.Slots+budget.Threads, d.Held+kvbuffer.Holds(budget)
	}
	for _, s := range stages {
		stage := dryStage{Name: s.Name(), Parts: s.Parts}
		if !slices.ContainsFunc(s.Legs, func(l plan.Leg) bool { return l.From != 0 }) {
			work := context.Cut(s)
			stage.Tasks, stage.Bytes = len(work.Tasks), work.Bytes
		} else if i := slices.IndexFunc(stages, func(from plan.Stage) bool { return from.ID == s.Legs[0].From }); i >= 0 && s.Sink == plan.ToOutput {
			stage.Tasks = stages[i].Parts
		}
		if d.Stages = append(d.Stages, stage); s.HoldsOutput() {
			d.Shuffled += stage.Bytes
		}
	}
	for _, h := range d.Hosts {
		d.MemoryNeeded = max(d.MemoryNeeded, node.MemoryToHold(d.Shuffled*int64(h.CPUs)/int64(context.Slots), h.CPUs))
	}
	if d.Shuffled > d.Held { // rings spill in large steps
		d.ScratchNeeded = d.Shuffled
	}
	if r.dryRun = d; !r.JSON {
		d.print(r.stdout, stages[len(stages)-1].Sink == plan.ToDriver)
	}
	return errDryRun
}

func (d *dryRun) print(out io.Writer, collects bool) {
	size, number := func(n int64) string { return humanize.Bytes(uint64(n)) }, func(n int) string { return strings.TrimPrefix(humanize.Comma(int64(n)), "0") }
	hosts, stages := [][]string{{"HOST", "CPUS", "MEMORY FOR TASKS", "SCRATCH"}}, [][]string{{"STAGE", "TASKS", "INPUT", "PARTS"}}
	for _, h := range d.Hosts {
		hosts = append(hosts, []string{h.Name, number(h.CPUs), humanize.IBytes(uint64(h.Memory)), size(h.Scratch)})
	}
	for _, s := range d.Stages {
		stages = append(stages, []string{s.Name, number(s.Tasks), strings.TrimPrefix(size(s.Bytes), "0 B"), number(s.Parts)})
	}
	if collects {
		stages = append(stages, []string{"and what the driver does next"})
	}
	for _, rows := range [][][]string{hosts, stages} {
		console.Table(out, rows)
		fmt.Fprintln(out)
	}
	fmt.Fprintf(out, "If map output is as large as the input, unpacked files and combiners aside:\n")
	fmt.Fprintf(out, "  memory   holds %s of those %s; memory = \"%dMiB\" on each host would hold all\n", size(min(d.Held, d.Shuffled)), size(d.Shuffled), d.MemoryNeeded/mem.MiB)
	fmt.Fprintf(out, "  scratch  %s may be needed, and there is %s\n", size(d.ScratchNeeded), size(d.Scratch))
}

func (r *run) endDryRun(err error) error {
	if errors.Is(err, errDryRun) {
		err = nil
	}
	err = r.blame(r.end(err))
	r.output.Abort(r.output.HasJournal())
	return err
}
