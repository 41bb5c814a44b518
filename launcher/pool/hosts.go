package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/ssh"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
	"github.com/ringmr/ringmr/rm"
)

// host is a running daemon.
type host struct {
	wire.Host
	link       *wire.Link
	session    *ssh.Session // nil unless this process logged in there
	forMasters int64
	draining   bool
	gone       string
	programs   map[string]bool // by job
	spawns     sync.Map        // by host: chan wire.Spawned
}

// RefusedError says which key of the configuration cannot work on a host.
type RefusedError struct {
	Host string
	wire.Refused
}

func (e *RefusedError) Error() string { return fmt.Sprintf("on %s, %s", e.Host, e.Problem) }

// Add starts daemons on those of some hosts that have none, and ends the draining of the others. It
// returns why each could not be started, or nil. It gives up on all at an error that is fatal.
func (p *Pool) Add(ctx context.Context, hosts []config.Host, fatal func(error) bool) []error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	listed := len(hosts)
	isOwn := func(h config.Host) bool { return h.Name == config.Localhost || h.Name == p.Own || h.Name == OwnName }
	fresh, remote := map[string]bool{}, []string{}
	p.locked(func() {
		if p.Shared && p.own == nil && !slices.ContainsFunc(hosts, isOwn) {
			hosts = append(slices.Clip(hosts), config.Host{Name: OwnName})
		}
		for _, h := range hosts {
			if known := p.byName[h.Name]; known != nil {
				known.draining = false
				p.manage(rm.NodeUp{Node: h.Name})
			} else if fresh[h.Name] = true; !isOwn(h) {
				remote = append(remote, h.Name)
			}
		}
	})
	way, finish := p.wayTo(ctx, remote)
	defer finish()
	started, failures := make([]*host, len(hosts)), make([]error, len(hosts))
	var starting sync.WaitGroup
	for i, settings := range hosts {
		if !fresh[settings.Name] {
			continue
		}
		starting.Go(func() {
			h := &host{Host: wire.Host{Name: settings.Name, Rack: settings.Rack}, programs: map[string]bool{}}
			if isOwn(settings) {
				var theirs *wire.Link
				h.link, theirs = wire.Pair()
				go func() { _ = node.Serve(theirs, nil); theirs.Close() }() // it ends only when told to
			} else {
				failures[i] = way.reach(ctx, h, settings)
			}
			if failures[i] == nil {
				failures[i] = p.greet(ctx, h, settings)
			}
			if failures[i] == nil {
				started[i] = h
				p.running.Go(func() { p.listen(h) })
			} else if fatal(failures[i]) {
				abandon(failures[i])
			}
			if !isOwn(settings) {
				way.reached(started[i])
			}
		})
	}
	starting.Wait()
	p.locked(func() {
		for i, h := range started {
			if h != nil && h.gone != "" {
				failures[i] = errors.New(h.gone)
			} else if h != nil {
				p.admit(h, isOwn(hosts[i]))
			}
		}
	})
	return failures[:listed]
}

func (p *Pool) greet(ctx context.Context, h *host, settings config.Host) error {
	net, err := p.net(h.Name, h.Name == OwnName)
	if err != nil {
		h.end(nil)
		return err
	}
	h.link.Send(wire.Configure{
		Net: net, MastersOnly: h.Name == OwnName, CPUs: settings.CPUs, Memory: settings.Memory, Scratch: settings.Scratch.Entries, Dir: settings.Scratch.Dir,
		Tuning: settings.Tuning, Shared: p.Shared, Sheltered: p.Sheltered,
	})
	spare := context.AfterFunc(ctx, func() { h.link.Cut(context.Cause(ctx)) })
	m, err := h.link.Receive()
	switch m := m.(type) {
	case wire.Registered:
		if h.Registered = m; spare() {
			return nil
		}
	case wire.Refused:
		h.end(nil)
		return &RefusedError{h.Name, m}
	}
	return errors.New(h.end(cmp.Or(err, context.Cause(ctx))))
}

// end lets go of a daemon whose link has ended with err, and says why it has.
func (h *host) end(err error) string {
	h.link.Close()
	switch closed := err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
	case h.session != nil && closed:
		return h.session.Wait()
	case h.session != nil:
		h.session.Kill()
		h.session.Wait()
	case closed:
		return "the daemon has ended"
	}
	return err.Error()
}

func (p *Pool) admit(h *host, own bool) {
	if own {
		p.own = h
	}
	if p.Shared {
		h.forMasters = min(max(h.Memory/8, min(5*mem.MinMaster, h.Memory/3), mem.MinMaster), h.Memory-mem.MinContainer)
		h.Memory -= h.forMasters
		h.CPUs = min(h.CPUs, int(h.Memory/mem.MinContainer))
	}
	if h.CPUs == 0 {
		h.Memory = 0
	}
	p.hosts, p.byName[h.Name] = append(p.hosts, h), h
	p.manage(rm.NodeUp{Node: h.Name, Rack: h.Rack, Resources: rm.Resources{CPUs: h.CPUs, Memory: h.Memory}, ForMasters: h.forMasters})
}

func (p *Pool) workers() (workers []wire.Host) {
	for _, h := range p.hosts {
		if h.CPUs > 0 {
			workers = append(workers, h.Host)
		}
	}
	return workers
}

func (p *Pool) listen(h *host) {
	for {
		m, err := h.link.Receive()
		if err != nil {
			reason := h.end(err)
			p.locked(func() { p.lose(h, reason) })
			return
		}
		p.locked(func() { p.fromDaemon(h, m) })
	}
}

func (p *Pool) lose(h *host, reason string) {
	if h.gone = reason; p.byName[h.Name] != h {
		return
	}
	p.hosts = slices.DeleteFunc(p.hosts, func(other *host) bool { return other == h })
	p.manage(rm.NodeDown{Node: h.Name})
	delete(p.byName, h.Name)
	for _, j := range p.jobs {
		j.send(wire.HostLost{Host: h.Name, Reason: reason})
	}
	for id := range p.surveys {
		p.surveyed(h, wire.Surveyed{ID: id, Problem: "it was lost: " + reason})
	}
}

func (p *Pool) fromDaemon(h *host, m wire.Message) {
	switch m := m.(type) {
	case wire.Relay:
		if c := p.containers[m.Container]; c != nil && c.master {
			p.fromJob(c.job, m.Message)
		} else if c != nil {
			c.job.send(m)
		}
	case wire.Printed:
		if c := p.containers[m.Container]; c != nil && c.master {
			c.job.owner.Send(m)
		} else if c != nil {
			c.job.send(m)
		}
	case wire.Exited:
		if c := p.containers[m.Container]; c != nil {
			p.forget(c, m)
			p.manage(rm.Release{Container: m.Container, Shun: c.shun})
		}
	case wire.Surveyed:
		p.surveyed(h, m)
	case wire.Spawned:
		if answer, awaited := h.spawns.LoadAndDelete(m.Host); awaited {
			answer.(chan wire.Spawned) <- m
		}
	case wire.Warned:
		for _, j := range p.jobs {
			j.send(m)
		}
	}
}

// survey is one that some hosts have yet to answer.
type survey struct {
	waiting map[*host]bool
	found   wire.Surveys
	done    func(wire.Surveys)
}

// survey lists shards only on the hosts that run tasks.
func (p *Pool) survey(question wire.Survey, done func(wire.Surveys)) {
	p.lastID++
	s := &survey{map[*host]bool{}, wire.Surveys{Hosts: map[string]wire.Surveyed{}}, done}
	question.ID, p.surveys[p.lastID] = p.lastID, s
	for i, h := range p.hosts {
		if question.Examine && len(p.hosts) > 1 {
			question.Neighbour = new(p.hosts[(i+1)%len(p.hosts)].Address)
		}
		if h.CPUs > 0 || len(question.Shards) == 0 {
			s.waiting[h] = true
			h.link.Send(question)
		}
	}
	p.surveyed(nil, wire.Surveyed{ID: question.ID})
}

func (p *Pool) surveyed(h *host, answer wire.Surveyed) {
	s := p.surveys[answer.ID]
	if s == nil {
		return
	}
	if s.waiting[h] {
		answer.Health.Clock -= time.Duration(time.Now().UnixNano())
		s.found.Hosts[h.Name] = answer
	}
	if delete(s.waiting, h); len(s.waiting) == 0 {
		delete(p.surveys, answer.ID)
		s.done(s.found)
	}
}

// Survey asks all hosts.
func (p *Pool) Survey(question wire.Survey) map[string]wire.Surveyed {
	answer := make(chan wire.Surveys, 1)
	p.locked(func() { p.survey(question, func(s wire.Surveys) { answer <- s }) })
	return (<-answer).Hosts
}

// Seeing lists the hosts that see some files, with the pool's own last if it runs no tasks.
func (p *Pool) Seeing(w wire.Witnesses) (names []string) {
	for name, s := range p.Survey(wire.Survey{Witnesses: w}) { // in no order, which spreads the masters
		if s.SeesInput && s.SeesOutput {
			names = append(names, name)
		}
	}
	if i := slices.Index(names, OwnName); i >= 0 {
		names = append(slices.Delete(names, i, i+1), OwnName)
	}
	return names
}
