package launcher

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/hostlist"
	"github.com/ringmr/ringmr/launcher/standing"
)

// onCluster is what all commands for a standing cluster have.
type onCluster struct {
	Cluster string `arg:"" predictor:"path" type:"path" help:"The cluster's file, or its credentials."`
	JSON    bool   `help:"Print the answer to stdout as one JSON object."`
}

type onJob struct {
	onCluster
	Job int `arg:"" help:"The number that submit printed."`
}

func (c onCluster) ask(r standing.Request) (standing.Reply, error) {
	return standing.Ask(standing.Dir(c.Cluster), r, nil)
}

// fail reports an error, and returns the exit status.
func (c onCluster) fail(s session, err error) int {
	if s.console.Warn("%v", err); c.JSON {
		printJSON(s.console, s.stdout, result{State: map[bool]string{true: "unknown", false: "failed"}[errors.Is(err, standing.ErrDown)], Counters: counter.Set{}, Error: err.Error()})
	}
	_, refused := errors.AsType[standing.RefusedError](err)
	if _, misconfigured := errors.AsType[*config.Error](err); refused || misconfigured {
		return statusUsage
	}
	return statusFailed
}

// show prints the answer as JSON, or else has plain do so.
func show[T any](c onCluster, s session, err error, answer T, plain func()) int {
	switch {
	case err != nil:
		return c.fail(s, err)
	case c.JSON:
		return printJSON(s.console, s.stdout, answer)
	}
	plain()
	return statusDone
}

type upCommand struct {
	onCluster
	Set []string `sep:"none" placeholder:"KEY=VALUE" help:"Set a key of the cluster's file."`
}

func (c upCommand) run(s session) int {
	if _, err := config.LoadCluster(c.Cluster, c.Set); err != nil {
		return c.fail(s, err)
	}
	dir := standing.Dir(c.Cluster)
	started, err := standing.Start(dir)
	if err != nil {
		return c.fail(s, err)
	}
	reply, err := c.ask(standing.Request{Verb: standing.Up, File: c.Cluster, Settings: c.Set})
	for _, warning := range reply.Warnings {
		s.console.Warn("%s", warning)
	}
	if err != nil && started {
		_, _ = c.ask(standing.Request{Verb: standing.Down}) // the first error says more
	}
	if err != nil && len(reply.Warnings) > 0 {
		err = errors.New(err.Error()) // which is not a matter of usage
	}
	return show(c.onCluster, s, err, reply.Cluster, func() {
		hosts, cpus := 0, 0
		for _, h := range reply.Cluster.Hosts {
			if h.State == "up" {
				hosts, cpus = hosts+1, cpus+h.CPUs
			}
		}
		s.console.Note("the cluster is up, with %s on %s; whoever can read %s/credentials can run jobs as you", english.Plural(cpus, "CPU", ""), english.Plural(hosts, "host", ""), dir)
		s.console.Note("%s", reply.Cluster.Directions)
	})
}

type statusCommand struct {
	onCluster
	Job int `arg:"" optional:"" help:"One job alone."`
}

func (c statusCommand) run(s session) int {
	reply, err := c.ask(standing.Request{Verb: standing.Status, Job: c.Job})
	if c.Job != 0 {
		return show(c.onCluster, s, err, reply.Job, func() { printJobs(s.stdout, []standing.Job{reply.Job}) })
	}
	return show(c.onCluster, s, err, reply.Cluster, func() {
		printCluster(s.stdout, reply.Cluster)
		s.console.Note("\n%s", reply.Cluster.Directions)
	})
}

func printCluster(out io.Writer, c standing.Cluster) {
	hosts, queues := [][]string{{"HOST", "STATE", "CPUS", "MEMORY", "MASTERS"}}, [][]string{{"QUEUE", "SHARE", "CEILING", "USED"}}
	for _, h := range c.Hosts {
		hosts = append(hosts, []string{
			h.Name, h.State, fmt.Sprint(h.UsedCPUs, " of ", h.CPUs), humanize.IBytes(uint64(h.UsedMemory)) + " of " + humanize.IBytes(uint64(h.Memory)), strconv.Itoa(h.Masters),
		})
	}
	for _, q := range c.Queues {
		queues = append(queues, []string{q.Name, fmt.Sprint(q.Share, "%"), fmt.Sprint(q.Ceiling, "%"), fmt.Sprint(q.Used, "%")})
	}
	for _, rows := range [][][]string{hosts, queues} {
		console.Table(out, rows)
		fmt.Fprintln(out)
	}
	const recent = 10
	var shown []standing.Job
	for i, j := range c.Jobs {
		if !j.Ended() || i >= len(c.Jobs)-recent {
			shown = append(shown, j)
		}
	}
	printJobs(out, shown)
}

func printJobs(out io.Writer, jobs []standing.Job) {
	rows := [][]string{{"ID", "JOB", "QUEUE", "STATE", "CPUS", "OUTPUT", ""}}
	for _, j := range jobs {
		cause, _, _ := strings.Cut(j.Error, "\n")
		rows = append(rows, []string{strconv.Itoa(j.ID), j.Name, j.Queue, j.State, strconv.Itoa(j.UsedCPUs), j.Output, fmt.Sprintf("%.100s", j.Progress+cause)})
	}
	console.Table(out, rows)
}

type waitCommand struct{ onJob }

func (c waitCommand) run(s session) int {
	reply, err := c.ask(standing.Request{Verb: standing.Wait, Job: c.Job})
	j := reply.Job
	if err == nil && !j.Ended() {
		j.State, j.Status, j.Error = "stopped", statusStopped, "the cluster was taken down; the job goes on when it is up again"
	}
	return max(j.Status, show(c.onCluster, s, err, j, func() {
		if j.Error != "" {
			s.console.Warn("job %d: %s", j.ID, j.Error)
		} else {
			s.console.Note("job %d: done in %.2f s, in %s", j.ID, j.Seconds, j.Output)
		}
	}))
}

type killCommand struct{ onJob }

func (c killCommand) run(s session) int {
	reply, err := c.ask(standing.Request{Verb: standing.Kill, Job: c.Job})
	return show(c.onCluster, s, err, reply.Job, func() { s.console.Note("job %d: %s", c.Job, reply.Job.State) })
}

type drainCommand struct {
	onCluster
	Hosts []string `arg:"" name:"host" sep:"none" help:"Hosts, or lists of them."`
}

func (c drainCommand) run(s session) int {
	hosts, err := hostlist.Expand(strings.Join(c.Hosts, ","))
	if err != nil {
		return c.fail(s, standing.RefusedError{Problem: err.Error()})
	}
	reply, err := c.ask(standing.Request{Verb: standing.Drain, Hosts: hosts})
	return show(c.onCluster, s, err, reply.Cluster, func() { s.console.Note("draining: status shows a host as down once no job needs it") })
}

type downCommand struct{ onCluster }

func (c downCommand) run(s session) int {
	reply, err := c.ask(standing.Request{Verb: standing.Down})
	return show(c.onCluster, s, err, reply.Cluster, func() {
		s.console.Note("the cluster is down")
		if left := slices.DeleteFunc(reply.Cluster.Jobs, standing.Job.Ended); len(left) > 0 {
			s.console.Note("%s will go on when it is up again", english.Plural(len(left), "job", ""))
		}
	})
}
