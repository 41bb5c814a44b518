package launcher

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/story"
)

var errDryRun = errors.New("this is a dry run")

// dryRun is what a job would do. It takes a shuffle to be as large as its input.
type dryRun struct {
	Hosts  []dryHost  `json:"hosts"`
	Stages []dryStage `json:"stages"`
	// These are over all hosts.
	MemoryNeeded  int64 `json:"memory_needed"`
	Memory        int64 `json:"memory"`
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
	d, context, ring := &dryRun{}, plan.Context{Inputs: r.spec.Inputs, SplitSize: r.spec.SplitSize}, int64(0)
	for _, h := range r.job.Hosts {
		budget := mem.Divide(int(h.Memory), h.CPUs)
		d.Hosts, d.Memory, d.Scratch = append(d.Hosts, dryHost{h.Name, h.CPUs, h.Memory, h.Room}), d.Memory+h.Memory, d.Scratch+h.Room
		context.Slots, ring = context.Slots+budget.Threads, ring+int64(budget.Threads*budget.Ring)
	}
	var shuffled int64
	for _, s := range stages {
		stage := dryStage{Name: s.Name(), Parts: s.Parts}
		if !slices.ContainsFunc(s.Legs, func(l plan.Leg) bool { return l.From != 0 }) {
			work := context.Cut(s)
			stage.Tasks, stage.Bytes = len(work.Tasks), work.Bytes
		} else if i := slices.IndexFunc(stages, func(from plan.Stage) bool { return from.ID == s.Legs[0].From }); i >= 0 && s.Sink == plan.ToOutput {
			stage.Tasks = stages[i].Parts
		}
		if d.Stages = append(d.Stages, stage); s.HoldsOutput() {
			shuffled += stage.Bytes
		}
	}
	d.MemoryNeeded, d.ScratchNeeded = story.MemoryFor(shuffled, len(d.Hosts))*int64(len(d.Hosts)), max(shuffled-ring*7/8, 0)
	if r.dryRun = d; !r.JSON {
		d.print(r.stdout, stages[len(stages)-1].Sink == plan.ToDriver)
	}
	return errDryRun
}

func (d *dryRun) print(out io.Writer, collects bool) {
	size, number := func(n int64) string { return humanize.Bytes(uint64(n)) }, func(n int) string { return strings.TrimPrefix(humanize.Comma(int64(n)), "0") }
	hosts, stages := [][]string{{"HOST", "CPUS", "MEMORY", "SCRATCH"}}, [][]string{{"STAGE", "TASKS", "INPUT", "PARTS"}}
	for _, h := range d.Hosts {
		hosts = append(hosts, []string{h.Name, number(h.CPUs), size(h.Memory), size(h.Scratch)})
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
	fmt.Fprintf(out, "If map output is as large as the input, unpacked files and combiners aside:\n  memory   %s would hold it all, and there is %s\n  scratch  %s is needed, and there is %s\n",
		size(d.MemoryNeeded), size(d.Memory), size(d.ScratchNeeded), size(d.Scratch))
}

func (r *run) endDryRun(err error) error {
	if errors.Is(err, errDryRun) {
		err = nil
	}
	err = r.blame(r.end(err))
	r.output.Abort(r.output.HasJournal())
	return err
}
