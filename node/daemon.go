// Package node is the daemon that runs on each host. It offers the host's
// resources, starts and watches containers, and serves files that other hosts
// cannot see.
package node

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/input"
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
	// uploadWindow is what each upload may have waiting in the daemon.
	uploadWindow = 512 * mem.KiB
)

type daemon struct {
	link       *wire.Link
	net        transport.Config
	scratch    []scratch.Dir
	endpoint   *transport.Endpoint
	files      files
	containers map[int]*container
	running    sync.WaitGroup
}

// Serve runs a daemon until its link ends, stops its containers, and returns why it ended.
func Serve(link *wire.Link) error {
	d := &daemon{link: link, containers: map[int]*container{}}
	defer d.close()
	for {
		m, err := link.Receive()
		if err != nil {
			return err
		}
		switch m := m.(type) {
		case wire.Configure:
			link.Send(d.configure(m))
		case wire.Survey:
			link.Send(d.survey(m))
		case wire.Export:
			d.files.export(m.Files, m.Run)
		case wire.Start:
			d.start(m)
		case wire.Stop:
			if c := d.containers[m.Container]; c != nil {
				c.kill()
			}
		case wire.Relay:
			if c := d.containers[m.Container]; c != nil {
				c.link.Send(m.Message)
			}
		}
	}
}

func (d *daemon) close() {
	for _, c := range d.containers {
		c.stop()
	}
	d.running.Wait()
	if d.endpoint != nil {
		d.endpoint.Close()
	}
	d.link.Close()
}

func (d *daemon) configure(c wire.Configure) wire.Message {
	registered := wire.Registered{CPUs: c.CPUs, Memory: c.Memory}
	if d.net = c.Net; c.Net.Credentials != nil {
		var err error
		d.endpoint, err = transport.Listen(c.Net, uploadWindow, d.files.server().Serve)
		// A login node often lacks the compute nodes' network.
		if _, missing := errors.AsType[*transport.NoNetworkError](err); missing && c.FilesOnly {
			c.Net.Network = ""
			d.endpoint, err = transport.Listen(c.Net, uploadWindow, d.files.server().Serve)
		}
		if err != nil {
			return wire.Refused{Key: "network", Problem: err.Error()}
		}
		registered.Address = d.endpoint.Address()
	}
	if c.FilesOnly {
		return registered
	}
	if c.CPUs == 0 {
		registered.CPUs = host.CPUs()
	}
	if c.Memory == 0 {
		var err error
		if registered.Memory, err = host.Memory(); err != nil {
			return wire.Refused{Key: "memory", Problem: err.Error()}
		}
	}
	if registered.Memory < MinMemory {
		return wire.Refused{Key: "memory", Problem: fmt.Sprintf("only %s can be spared", humanize.IBytes(uint64(registered.Memory)))}
	}
	forScratch := registered.Memory / 4
	dirs, inMemory, err := host.Scratch(c.Dir, c.Scratch, forScratch)
	if err != nil {
		return wire.Refused{Key: "scratch", Problem: err.Error()}
	}
	d.scratch = dirs
	d.running.Go(func() { clearAfterDead(dirs[0].Path) })
	if registered.Memory -= ownMemory + registered.Memory/64; inMemory {
		registered.Memory -= forScratch
	}
	return registered
}

func (d *daemon) survey(s wire.Survey) wire.Message {
	var found wire.Surveyed
	_, err := os.Stat(s.Marker)
	found.SeesOutput, found.SeesInput = err == nil, s.Input == nil
	if s.Input != nil {
		if source, err := input.OpenIfSame(*s.Input); err == nil {
			found.SeesInput = source.Close() == nil
		}
	}
	for _, pattern := range s.Shards {
		var listed []input.File
		if pattern, err = host.Expand(pattern); err == nil {
			listed, err = input.List(s.Dir, []string{pattern})
		}
		if err != nil {
			return wire.Refused{Key: "shards", Problem: err.Error()}
		}
		for i := range listed {
			listed[i].Host = d.net.Host
		}
		found.Shards = append(found.Shards, listed)
		d.files.export(listed, "")
	}
	return found
}
