// Package pool keeps a daemon on each host, and does the I/O for the resource manager.
// Jobs talk to it over links, whether they run in its process or in containers.
package pool

import (
	"cmp"
	"os"
	"sync"
	"time"

	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/net/identity"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

const (
	// OwnName is that of the pool's host, where it is not in the inventory.
	OwnName = "the launcher"
	// stopPatience is how long a daemon has to stop its containers.
	stopPatience = 4 * time.Second
)

// Options describes a pool.
type Options struct {
	Transport, Network string
	// Shared means that it serves any number of jobs. Alone means that it will have no other host than its own.
	Shared, Alone bool
	// Own is the host, if any, that stands for this one although it is not called localhost.
	Own string
	// Starter is nil for ssh.
	Starter starter.Starter
	FanOut  int
	// Dir is a private directory that the hosts may see, and that is emptied by others.
	Dir string
	// Sheltered means that the daemons run within an allocation.
	Sheltered bool
}

// Pool is safe for concurrent use.
type Pool struct {
	Options
	authority *identity.Authority
	running   sync.WaitGroup
	closing   chan struct{}
	lobby     lobby

	mu         sync.Mutex
	manager    rm.Manager
	events     []rm.Event
	hosts      []*host // in the order of the inventory
	byName     map[string]*host
	own        *host
	jobs       map[string]*job
	containers map[int]*container
	surveys    map[int]*survey
	commands   []*command
	litter     []string
	lastID     int
}

// New returns a pool with no hosts.
func New(o Options) (p *Pool, err error) {
	p = &Pool{
		Options: o, closing: make(chan struct{}), lobby: lobby{waiting: map[string]chan *wire.Link{}},
		byName: map[string]*host{}, jobs: map[string]*job{}, containers: map[int]*container{}, surveys: map[int]*survey{},
	}
	if !o.Alone {
		if p.authority, err = identity.NewAuthority(); err != nil {
			return nil, err
		}
	}
	p.running.Go(p.tick)
	return p, nil
}

func (p *Pool) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *Pool) tick() {
	for ticks := time.Tick(rm.TickPeriod); ; {
		select {
		case <-p.closing:
			return
		case <-ticks:
		}
		p.locked(func() {
			p.manage(rm.Tick{})
			for _, h := range p.hosts {
				if h.draining && h != p.own && p.manager.Idle(h.Name) {
					h.link.Close()
				}
			}
		})
	}
}

// net returns a new member's settings.
func (p *Pool) net(host string, outsider bool) (_ transport.Config, err error) {
	net := transport.Config{Host: host, Transport: p.Transport, Network: p.Network, Outsider: outsider}
	if p.authority != nil {
		net.Credentials, err = p.authority.Issue()
	}
	return net, err
}

// Configure sets the queues.
func (p *Pool) Configure(c rm.Configure) { p.locked(func() { p.manage(c) }) }

// Drain lets a host's tasks end, and stops its daemon once no job needs what it holds. It reports whether there is such a host.
func (p *Pool) Drain(name string) (found bool) {
	p.locked(func() {
		if found = p.byName[name] != nil; found {
			p.byName[name].draining = true
			p.manage(rm.Drain{Node: name})
		}
	})
	return found
}

// HostStatus describes a host.
type HostStatus struct {
	wire.Host
	ForMasters int64
	Draining   bool
}

// Status lists the hosts, and the containers with what they hold.
func (p *Pool) Status() (hosts []HostStatus, containers []rm.Container) {
	p.locked(func() {
		for _, h := range p.hosts {
			hosts = append(hosts, HostStatus{h.Host, h.forMasters, h.draining})
		}
		containers = p.manager.Containers()
	})
	return hosts, containers
}

// manage may be called by what it does, and then the events take turns.
func (p *Pool) manage(e rm.Event) {
	if p.events = append(p.events, e); len(p.events) > 1 {
		return
	}
	for ; len(p.events) > 0; p.events = p.events[1:] {
		p.perform(p.manager.Step(p.events[0]))
	}
}

func (p *Pool) perform(actions []rm.Action) {
	for _, action := range actions {
		switch a := action.(type) {
		case rm.Grant:
			p.grant(a.Container)
		case rm.Allot:
			p.byName[a.Node].link.Send(wire.Allot{Container: a.ID, CPUs: a.CPUs, Memory: a.Memory})
		case rm.Revoke:
			c := p.containers[a.ID]
			if c == nil {
				continue
			}
			c.host.link.Send(wire.Stop{Container: a.ID})
			p.forget(c, wire.Exited{Container: a.ID, Reason: cmp.Or(c.host.gone, "it did not give back its processors in time"), HostLost: true})
		}
	}
}

// Close stops all daemons.
func (p *Pool) Close() {
	close(p.closing)
	var kills []func()
	p.locked(func() {
		for _, h := range p.hosts {
			if h.link.Close(); h.session != nil {
				kills = append(kills, h.session.Kill)
			}
		}
		for _, c := range p.commands {
			kills = append(kills, c.kill)
		}
	})
	// A host may have frozen since its last task.
	defer time.AfterFunc(stopPatience, func() {
		for _, kill := range kills {
			kill()
		}
		p.lobby.close()
	}).Stop()
	p.running.Wait()
	p.lobby.close()
	for _, dir := range p.litter {
		_ = os.RemoveAll(dir) // or else a later run does
	}
}
