package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
	"github.com/ringmr/ringmr/rm/master"
)

func (j *Job) handle(m wire.Message) {
	if j.recorder != nil {
		j.recorder.Heard(m, errors.Is(j.ended, errClosed))
	}
	switch m := m.(type) {
	case wire.Surveys:
		j.surveys <- m
	case wire.Close:
		j.close()
	case wire.Granted:
		j.containers[m.Container] = m.Host.Name
		j.step(master.Granted{Container: rm.Container{
			ID: m.Container, Node: m.Host.Name, Rack: m.Host.Rack, Version: m.Version, Force: m.Force,
			Resources: rm.Resources{CPUs: m.CPUs, Memory: m.Memory}, Most: rm.Resources{CPUs: m.Host.CPUs, Memory: m.Host.Memory},
		}})
	case wire.Exited:
		delete(j.containers, m.Container)
		j.step(master.Lost{Container: m.Container, Reason: m.Reason, Crashed: !m.HostLost, OverMemory: m.OverMemory})
	case wire.HostLost:
		if _, has := j.shardHosts[m.Host]; has {
			j.step(master.Halt{Err: fmt.Errorf("lost %s, which has shards of the input: %s", m.Host, m.Reason)})
		}
		j.withdraw(m.Host, m.Reason)
	case wire.Printed:
		j.log(j.containers[m.Container], m.Text)
	case wire.Relay:
		j.overhear(m)
		j.step(master.Heard{Container: m.Container, Message: m.Message})
	}
}

// withdraw fails a job that has a cluster to itself, and none of it left.
func (j *Job) withdraw(host, reason string) {
	if delete(j.hosts, host); len(j.hosts) == 0 && !j.Shared {
		j.step(master.Halt{Err: fmt.Errorf("lost %s: %s; %w", host, reason, master.ErrNoHosts)})
	}
}

func (j *Job) log(source, text string) {
	for line := range strings.Lines(text) {
		_, _ = fmt.Fprintf(j.spec.Log, "%s: %s\n", source, strings.TrimSuffix(line, "\n")) // the log keeps its error
	}
}

// overhear passes on what is meant for the user.
func (j *Job) overhear(relay wire.Relay) {
	switch host := j.containers[relay.Container]; m := relay.Message.(type) {
	case wire.Logged:
		j.log(cmp.Or(j.master.Describe(relay.Container, m.Attempt), host), m.Line)
	case wire.Ready:
		if j.unshared.add(host, m) >= len(j.Hosts) {
			j.unshared.note(j.console)
		}
	case wire.FellBack:
		if !j.fellBack {
			j.fellBack = true
			j.console.Warn("UDP does not get through from %s to %s: using TCP where it does not", host, m.To)
		}
	}
}

func (j *Job) step(e master.Event) {
	if j.master == nil || j.ended != nil {
		return
	}
	var withdrawn []string
	for _, action := range j.master.Step(e) {
		var err error
		switch a := action.(type) {
		case master.Ask:
			j.link.Send(wire.Want{Tasks: a.Tasks, Need: a.Need, Prefer: a.Prefer})
		case master.Yield:
			j.link.Send(wire.Yield(a.Yield))
		case master.Send:
			j.recorder.Sent(a.Container, a.Message)
			j.link.Send(wire.Relay{Container: a.Container, Message: j.withServers(a.Message)})
		case master.Started:
			j.recorder.Planned(a.Stage, a.Tasks)
		case master.Ended:
			j.recorder.Finished(a.Stage, a.Counters, a.Held)
		case master.Record:
			err = j.commit(a)
		case master.Discard:
			err = j.spec.Output.Discard(a.Files)
		case master.Unsave:
			j.spec.Output.Unsave(a.Names)
		case master.Expel:
			if j.link.Send(wire.Stop{Container: a.ID, Shun: a.Withdraw}); a.Withdraw {
				withdrawn = append(withdrawn, a.Node)
			}
		case master.Warn:
			j.console.Warn("%s", a.Text)
		case master.Log:
			j.retries = append(j.retries[:min(len(j.retries), maxLoggedRetries-1)], a.Text)
		case master.Finish:
			j.ended = a.Err
			j.finishes <- a
		}
		if err != nil { // the master now believes what is not so
			j.ended = err
			j.finishes <- master.Finish{Err: err}
			return
		}
	}
	for _, host := range withdrawn {
		if delete(j.hosts, host); len(j.hosts) == 0 {
			j.step(master.Halt{Err: fmt.Errorf("gave up %s; %w", host, master.ErrNoHosts)})
		}
	}
}

func (j *Job) commit(r master.Record) error {
	files, err := j.spec.Output.Commit(r.Files)
	if err != nil || r.Entry == (journal.Entry{}) {
		return err
	}
	if j.kept = j.kept || r.WorthKeeping && !r.Reset; r.Result != nil {
		r.Result.SetFiles(files)
	}
	return j.spec.Journal.Add(r.Entry, r.WorthKeeping)
}
