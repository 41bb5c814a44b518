package pool

import (
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

// job is one that has a link to the pool, or whose master will have.
type job struct {
	id string
	// send reaches the master, if it runs.
	send       func(wire.Message)
	spec       wire.Job
	containers map[int]*container // but for its master's
	closing    bool

	// These are set for a job whose master runs in a container.
	submission *wire.Submission
	program    []byte
	master     *container
	owner      *wire.Link
}

type container struct {
	id           int
	job          *job
	host         *host
	master, shun bool
}

func (p *Pool) addJob(up rm.JobUp) *job {
	j := &job{id: up.Job, send: func(wire.Message) {}, containers: map[int]*container{}}
	p.jobs[j.id] = j
	p.manage(up)
	return j
}

func (p *Pool) welcome(j *job, host string) {
	net, _ := p.net(host, true) // the authority has issued others; without credentials, no file is served
	j.send(wire.Welcome{Net: net, Hosts: p.workers(), Shared: p.Shared})
}

// Connect returns the link of a job that runs in this process.
func (p *Pool) Connect() *wire.Link {
	ours, theirs := wire.Pair()
	var j *job
	p.locked(func() {
		j = p.addJob(rm.JobUp{Job: "job"})
		if j.send = ours.Send; p.own != nil {
			p.welcome(j, p.own.Name)
		} else {
			p.welcome(j, OwnName)
		}
	})
	go func() {
		for m, err := ours.Receive(); err == nil; m, err = ours.Receive() {
			p.locked(func() { p.fromJob(j, m) })
		}
		ours.Close()
	}()
	return theirs
}

// RunMaster runs a job's master once there is room. The link brings Granted when it starts, what it
// prints, its Progress and Ended, and Exited last. Warned, sent over it, stops the job.
func (p *Pool) RunMaster(id string, s wire.Submission, program []byte) *wire.Link {
	ours, theirs := wire.Pair()
	var j *job
	p.locked(func() {
		j = p.addJob(rm.JobUp{Job: id, Queue: s.Queue, Priority: s.Priority})
		j.submission, j.program, j.owner = &s, program, ours
		p.manage(rm.AskMaster{Job: id, Memory: s.MasterMemory, Nodes: s.Hosts})
	})
	go func() {
		for m, err := ours.Receive(); err == nil; m, err = ours.Receive() {
			p.locked(func() {
				switch _, force := m.(wire.Stop); {
				case p.jobs[id] != j:
				case j.master == nil:
					p.endJob(j, wire.Exited{Reason: "it had not started"})
				case force:
					j.master.host.link.Send(wire.Stop{Container: j.master.id})
				default:
					j.send(m)
				}
			})
		}
	}()
	return theirs
}

func (p *Pool) endJob(j *job, exited wire.Exited) {
	j.send, j.master = func(wire.Message) {}, nil
	j.stopContainers(false)
	for _, h := range p.hosts {
		if h.programs[j.id] {
			delete(h.programs, j.id)
			h.link.Send(wire.Program{Job: j.id})
		}
	}
	delete(p.jobs, j.id)
	j.owner.Send(exited)
	j.owner.Close()
	p.manage(rm.JobDone{Job: j.id})
}

func (j *job) stopContainers(gently bool) {
	for id, c := range j.containers {
		c.host.link.Send(wire.Stop{Container: id, Gently: gently})
	}
}

func (p *Pool) fromJob(j *job, m wire.Message) {
	switch m := m.(type) {
	case wire.Relay:
		if c := j.containers[m.Container]; c != nil {
			c.host.link.Send(m)
		}
	case wire.Stop:
		if c := j.containers[m.Container]; c != nil {
			c.shun = m.Shun
			c.host.link.Send(m)
		}
	case wire.Survey:
		p.survey(m, func(s wire.Surveys) { j.send(s) })
	case wire.Open:
		j.spec = m.Job
		j.stopContainers(false)
		p.manage(rm.Ask{Job: j.id})
	case wire.Want:
		p.manage(rm.Ask{Job: j.id, Tasks: m.Tasks, Need: m.Need, Prefer: m.Prefer})
	case wire.Yield:
		p.manage(rm.Yield(m))
	case wire.Close:
		j.closing = true
		p.manage(rm.Ask{Job: j.id})
		j.stopContainers(true)
		j.answerClose()
	case wire.Progress, wire.Ended:
		if j.owner != nil {
			j.owner.Send(m)
		}
	}
}

func (j *job) answerClose() {
	if j.closing && len(j.containers) == 0 {
		j.send(wire.Close{Done: true})
	}
}

func (p *Pool) grant(g rm.Container) {
	j, h := p.jobs[g.Job], p.byName[g.Node]
	if j == nil { // it has just ended
		if p.containers[g.ID] == nil {
			p.manage(rm.Release{Container: g.ID})
		}
		return
	}
	granted := wire.Granted{Container: g.ID, Version: g.Version, Host: h.Host, CPUs: g.CPUs, Memory: g.Memory, Force: g.Force}
	if p.containers[g.ID] != nil {
		j.send(granted)
		return
	}
	c := &container{id: g.ID, job: j, host: h, master: g.Master}
	start := wire.Start{Container: g.ID, CPUs: h.CPUs, Memory: h.Memory, Job: j.spec}
	if p.containers[g.ID], start.Job.ID = c, j.id; j.program != nil && !h.programs[j.id] {
		h.programs[j.id] = true
		h.link.Send(wire.Program{Job: j.id, Image: j.program})
	}
	if !g.Master {
		j.containers[g.ID] = c
		h.link.Send(start)
		j.send(granted)
		return
	}
	start.Master, start.Memory, start.Job.Environment = j.submission, g.Memory, j.submission.Environment
	j.master, j.send = c, func(m wire.Message) { h.link.Send(wire.Relay{Container: g.ID, Message: m}) }
	h.link.Send(start)
	j.owner.Send(granted)
	p.welcome(j, h.Name)
}

// forget tells of a container that has gone.
func (p *Pool) forget(c *container, exited wire.Exited) {
	if delete(p.containers, c.id); c.master {
		p.endJob(c.job, exited)
		return
	}
	delete(c.job.containers, c.id)
	c.job.send(exited)
	c.job.answerClose()
}
