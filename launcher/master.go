package launcher

import (
	"bytes"
	"os"
	"runtime/debug"
	"time"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher/cluster"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/resume"
	"github.com/ringmr/ringmr/net/wire"
)

// serveMaster runs a job of a standing cluster, in its master's container.
func serveMaster(jobs []mr.Job) error {
	link, err := containerLink()
	if err != nil {
		return err
	}
	defer link.Flush()
	m, err := link.Receive()
	if err != nil {
		return err
	}
	start, _ := m.(wire.Start)
	s := start.Master
	debug.SetMemoryLimit(start.Memory)
	r := &run{started: time.Now(), console: console.New(os.Stderr, false), predecessor: s.Runs > 1}
	r.stopper = newStopper(r.console)
	r.job, err = cluster.Connect(link, r.console, func(w wire.Warned, lost error) {
		if lost != nil { // a successor may be waiting for the output
			exit(lost)
		}
		r.stopper.heed(w, nil)
	})
	if err != nil {
		return err
	}
	r.runFlags = runFlags{JSON: true, jobFlags: jobFlags{Overwrite: s.Overwrite, SkipIfDone: s.SkipIfDone, Choice: resume.Choice{Restart: s.Restart && s.Runs == 1, Resume: s.Resume}}}
	err = r.run(func() (*config.Cluster, *config.Job, error) {
		if err := os.Chdir(s.Dir); err != nil {
			return nil, nil, err
		}
		job, err := config.LoadJob(s.File, s.Text, s.Settings)
		if err == nil {
			// The program is the one that was submitted. An earlier master may have died just after it had finished.
			job.Program, r.SkipIfDone = "", r.SkipIfDone || r.predecessor && !job.Direct && !s.Overwrite
		}
		return nil, job, err
	}, jobs)
	var result bytes.Buffer
	link.Send(wire.Ended{Status: r.report(err, time.Since(r.started), &result), Result: result.Bytes()})
	return nil
}
