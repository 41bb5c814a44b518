package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/resume"
	"github.com/ringmr/ringmr/launcher/standing"
	"github.com/ringmr/ringmr/net/wire"
)

type submitCommand struct {
	onCluster
	File string `arg:"" predictor:"path" name:"job" help:"The job's file."`
	jobFlags
	Wait bool `help:"Wait for the job, and exit as it does. It goes on if this command ends."`
}

func (c submitCommand) run(s session) int {
	reply, err := c.submit(s)
	if err == nil && c.Wait {
		s.console.Note("job %d is submitted", reply.Job.ID)
		return waitCommand{onJob{c.onCluster, reply.Job.ID}}.run(s)
	}
	return show(c.onCluster, s, err, reply.Job, func() { fmt.Fprintln(s.stdout, reply.Job.ID) })
}

// submit finds the mistakes that it can here, so that they show at once.
func (c submitCommand) submit(s session) (reply standing.Reply, err error) {
	if others := config.ClusterSettings(c.Set); len(others) > 0 {
		return reply, standing.RefusedError{Problem: "--set " + others[0] + " is for the cluster: give it to `mrlaunch up`"}
	}
	r := &run{console: s.console}
	if _, r.config, err = config.Load("", c.File, c.Set); err != nil {
		return reply, err
	}
	if err := handOver(r.config); err != nil {
		return reply, err
	}
	job, jobErr := chooseJob(r.config, s.jobs)
	inputs, inputErr := r.listInputs()
	dir, dirErr := os.Getwd()
	program, programErr := resume.BuildID()
	if err := cmp.Or(jobErr, inputErr, dirErr, programErr); err != nil {
		return reply, err
	}
	if reply, err = c.ask(standing.Request{Verb: standing.Status}); err != nil {
		return reply, err
	}
	var hosts []wire.Host
	for _, h := range reply.Cluster.Hosts {
		hosts = append(hosts, wire.Host{Name: h.Name, Registered: wire.Registered{CPUs: h.CPUs, Memory: h.Memory}})
	}
	if err := checkNeeds(r.config, hosts); err != nil {
		return reply, err
	}
	j := r.config
	request := standing.Request{Verb: standing.Submit, Submission: wire.Submission{
		Dir: dir, File: c.File, Text: j.Text, Settings: c.Set, Environment: os.Environ(),
		Overwrite: c.Overwrite, Restart: c.Restart, Resume: c.Resume, SkipIfDone: c.SkipIfDone, Direct: j.Direct,
		Name: job.Name, Output: j.Output, Queue: j.Queue, Priority: j.Priority, MasterMemory: j.MasterMemory,
	}}
	if program != reply.Cluster.Program {
		if request.Program, err = os.ReadFile("/proc/self/exe"); err != nil {
			return reply, err
		}
	}
	if _, err := os.Lstat(j.Output); err == nil && !c.Overwrite && !c.SkipIfDone && !j.Direct {
		return reply, j.Blame("output", j.Output+" exists: choose another, or replace it with --overwrite")
	}
	if request.Witnesses, err = witnesses(j, inputs); err != nil {
		return reply, j.Blame("output", err.Error())
	}
	defer os.Remove(request.Witnesses.Marker)
	return c.ask(request)
}

// witnesses leaves a marker in the nearest directory of the output that exists.
func witnesses(j *config.Job, inputs map[string][]input.File) (w wire.Witnesses, err error) {
	for _, files := range inputs {
		w.Files = append(append(w.Files, files[:min(len(files), 1)]...), files[max(len(files)-1, 0):]...)
	}
	for _, shipment := range j.Files {
		files, _ := input.ListAll(shipment.Path) // the master says what is wrong
		w.Files = append(w.Files, files[:min(len(files), 1)]...)
	}
	for dir := filepath.Dir(j.Output); ; dir = filepath.Dir(dir) {
		marker, err := os.CreateTemp(dir, ".ringmr-")
		if err == nil {
			w.Marker = marker.Name()
			return w, marker.Close()
		} else if !errors.Is(err, fs.ErrNotExist) || dir == "/" {
			return w, err
		}
	}
}
