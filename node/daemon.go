// Package node is the daemon that runs on each host. It offers the host's
// resources, starts and watches containers, and serves its shards.
package node

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node/host"
)

const (
	// ownMemory, and a 64th of the host's, is kept for the daemon's process,
	// which on the launcher's host also holds the master.
	ownMemory = 16 * mem.MiB
	// MinMemory is the least with which a host can work.
	MinMemory = 64 * mem.MiB
)

type daemon struct {
	link     *wire.Link
	config   wire.Configure
	scratch  []scratch.Dir
	endpoint *transport.Endpoint
	files    Files
	programs map[string]*os.File // by job
	running  sync.WaitGroup

	mu         sync.Mutex
	containers map[int]*container
	cpus       *host.Processors
}

// Redirected ends a daemon that was given a ticket.
type Redirected struct{ wire.Ticket }

func (Redirected) Error() string { return "the daemon is to call the pool" }

// Serve runs a daemon until its link ends, stops its containers, and returns why it ended.
func Serve(link *wire.Link, spawn func(wire.Spawn) error) error {
	d := &daemon{link: link, containers: map[int]*container{}, programs: map[string]*os.File{}, cpus: &host.Processors{}}
	defer d.close()
	for {
		m, err := link.Receive()
		if err != nil {
			return err
		}
		switch m := m.(type) {
		case wire.Ticket:
			return Redirected{m}
		case wire.Configure:
			link.Send(d.configure(m))
		case wire.Spawn:
			go func() {
				answer := wire.Spawned{Host: m.Host}
				if err := spawn(m); err != nil {
					answer.Error = err.Error()
				}
				link.Send(answer)
			}()
		case wire.Survey:
			d.running.Go(func() { link.Send(d.survey(m)) })
		case wire.Program:
			d.keepProgram(m)
		case wire.Start:
			d.start(m)
		case wire.Allot:
			d.with(m.Container, func(c *container) { d.allot(c, m) })
		case wire.Stop:
			d.with(m.Container, func(c *container) {
				if c.cpus = d.cpus.Resize(c.cpus, 0); m.Gently {
					c.stop()
				} else {
					c.kill()
				}
			})
		case wire.Relay:
			d.with(m.Container, func(c *container) { c.link.Send(m.Message) })
		}
	}
}

func (d *daemon) with(id int, do func(*container)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.containers[id]; c != nil {
		do(c)
	}
}

func (d *daemon) close() {
	d.mu.Lock()
	for _, c := range d.containers {
		c.stop()
	}
	d.mu.Unlock()
	if d.running.Wait(); d.endpoint != nil {
		d.endpoint.Close()
	}
	d.cpus.Close()
}

func (d *daemon) configure(c wire.Configure) wire.Message {
	registered := wire.Registered{CPUs: cmp.Or(c.CPUs, host.CPUs()), Memory: c.Memory}
	var err error
	if d.config = c; c.Net.Credentials != nil && !c.MastersOnly {
		if d.endpoint, err = d.files.Listen(c.Net); err != nil {
			return wire.Refused{Key: "network", Problem: err.Error()}
		}
		registered.Address = d.endpoint.Address()
	}
	if c.Memory == 0 {
		if registered.Memory, err = host.Memory(); err != nil {
			return wire.Refused{Key: "memory", Problem: err.Error()}
		}
	}
	if c.MastersOnly {
		return wire.Registered{Memory: registered.Memory}
	}
	if registered.Memory < MinMemory {
		return wire.Refused{Key: "memory", Problem: fmt.Sprintf("only %s can be spared", humanize.IBytes(uint64(registered.Memory)))}
	}
	forScratch := registered.Memory / 4
	dirs, inMemory, err := host.Scratch(c.Dir, c.Scratch, forScratch)
	if err != nil {
		return wire.Refused{Key: "scratch", Problem: err.Error()}
	}
	d.scratch, d.cpus = dirs, host.Claim(c.CPUs)
	for _, dir := range dirs {
		d.running.Go(func() { clearAfterDead(dir.Path) })
		registered.Room += min(host.Room(dir.Path), cmp.Or(dir.Quota, math.MaxInt64))
	}
	if registered.Memory = forContainers(registered.Memory); inMemory {
		registered.Memory -= forScratch
	}
	return registered
}

func forContainers(memory int64) int64 { return memory - ownMemory - memory/64 }

// MemoryToHold is the `memory` with which a host keeps so much map output without spilling.
func MemoryToHold(bytes int64, cpus int) (memory int64) {
	for memory = MinMemory; kvbuffer.Holds(mem.Divide(int(forContainers(memory)), cpus)) < bytes; {
		memory += MinMemory * (1 + memory/MinMemory/16)
	}
	return memory
}

func (d *daemon) survey(s wire.Survey) wire.Surveyed {
	found := wire.Surveyed{ID: s.ID}
	if found.SeesInput, found.SeesOutput = s.Seen(); s.Examine {
		found.Health = d.examine(s.Neighbour)
	}
	for _, pattern := range s.Shards {
		var listed []input.File
		pattern, err := host.Expand(pattern)
		if err == nil {
			listed, err = input.List(s.Dir, []string{pattern})
		}
		if err != nil {
			return wire.Surveyed{ID: s.ID, Problem: err.Error()}
		}
		for i := range listed {
			listed[i].Host = d.config.Net.Host
		}
		found.Shards = append(found.Shards, listed)
		d.files.Export(listed, "")
	}
	return found
}
