// Package cluster starts a daemon on each host, and does the I/O for the resource
// manager and the job's master.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/ssh"
	"github.com/ringmr/ringmr/net/identity"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
)

// launcherName is that of the launcher's host, where it is not in the inventory.
const launcherName = "the launcher"

// stopPatience is how long a daemon has to stop its containers.
const stopPatience = 4 * time.Second

// host is a running daemon.
type host struct {
	config.Host
	link    *wire.Link
	session *ssh.Session // nil for the daemon in this process
	wire.Registered
	wire.Surveyed
}

// event is a daemon's message or, with none, the reason why it has gone.
type event struct {
	host    *host
	message wire.Message
	gone    string
}

// Cluster is the daemons that could be started.
type Cluster struct {
	console *console.Console
	// workers are in the inventory's order; own may be among them.
	workers []*host
	own     *host

	events  chan event
	running sync.WaitGroup
}

// RefusedError says which key of the configuration cannot work on a host.
type RefusedError struct {
	Host string
	wire.Refused
}

func (e *RefusedError) Error() string { return fmt.Sprintf("on %s, %s", e.Host, e.Problem) }

// Start starts the inventory's daemons and has each do the survey. A host that
// cannot be reached is left out, unless there are shards.
func Start(ctx context.Context, inventory *config.Cluster, survey wire.Survey, out *console.Console) (*Cluster, error) {
	c := &Cluster{console: out, events: make(chan event, 64)}
	hosts, configurations, err := prepare(inventory)
	if err != nil {
		return nil, err
	}
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	var starting sync.WaitGroup
	failures := make([]error, len(hosts))
	for i, h := range hosts {
		starting.Go(func() {
			failures[i] = h.start(ctx, configurations[i], survey)
			if _, refused := errors.AsType[*RefusedError](failures[i]); refused {
				abandon(failures[i])
			} else if failures[i] != nil && len(survey.Shards) > 0 {
				abandon(fmt.Errorf("%s has shards of the input, and cannot be reached: %w", h.Name, failures[i]))
			}
		})
	}
	starting.Wait()
	for i, h := range hosts {
		if failures[i] == nil {
			c.admit(h)
		} else if ctx.Err() == nil {
			out.Warn("%s is left out: %v", h.Name, failures[i])
		}
	}
	if len(c.workers) == 0 {
		abandon(errors.New("no host could be reached"))
	}
	if err := context.Cause(ctx); err != nil {
		c.Close()
		return nil, err
	}
	c.noteUnshared()
	return c, nil
}

// prepare adds the launcher's own host, which serves the files that others do not see.
func prepare(inventory *config.Cluster) (hosts []*host, configurations []wire.Configure, err error) {
	listed := inventory.Hosts
	if !slices.ContainsFunc(listed, func(h config.Host) bool { return h.Name == config.Localhost }) {
		listed = append(slices.Clip(listed), config.Host{Name: launcherName})
	}
	var authority *identity.Authority
	if len(listed) > 1 {
		if authority, err = identity.NewAuthority(); err != nil {
			return nil, nil, err
		}
	}
	for _, h := range listed {
		net := transport.Config{Host: h.Name, Transport: inventory.Transport, Network: inventory.Network}
		if authority != nil {
			if net.Credentials, err = authority.Issue(); err != nil {
				return nil, nil, err
			}
		}
		hosts = append(hosts, &host{Host: h})
		configurations = append(configurations, wire.Configure{
			Net: net, FilesOnly: h.Name == launcherName, CPUs: h.CPUs, Memory: h.Memory, Scratch: h.Scratch.Entries, Dir: h.Scratch.Dir,
		})
	}
	return hosts, configurations, nil
}

func (h *host) start(ctx context.Context, configure wire.Configure, survey wire.Survey) (err error) {
	if h.Name == config.Localhost || h.Name == launcherName {
		var theirs *wire.Link
		h.link, theirs = wire.Pair()
		go func() { _ = node.Serve(theirs) }() // it ends only when told to
	} else {
		if h.session, err = ssh.Start(ctx, h.Name, h.SSH); err != nil {
			return err
		}
		h.link = h.session.Link
		defer context.AfterFunc(ctx, h.session.Kill)()
	}
	if configure.FilesOnly {
		survey.Shards = nil
	}
	h.link.Send(configure)
	h.link.Send(survey)
	for {
		m, err := h.link.Receive()
		switch m := m.(type) {
		case wire.Registered:
			h.Registered = m
		case wire.Surveyed:
			h.Surveyed = m
			return nil
		case wire.Refused:
			h.end(nil)
			return &RefusedError{h.Name, m}
		default:
			return errors.New(h.end(err))
		}
	}
}

// end lets go of a daemon whose link has ended with err, and says why it has.
func (h *host) end(err error) string {
	h.link.Close()
	if h.session == nil {
		return "the daemon has ended"
	}
	if errors.Is(err, wire.ErrSilent) {
		h.session.Kill()
		h.session.Wait()
		return err.Error()
	}
	return h.session.Wait()
}

func (c *Cluster) admit(h *host) {
	if h.session == nil {
		c.own = h
	}
	if h.Name != launcherName {
		c.workers = append(c.workers, h)
	}
	c.running.Go(func() {
		for {
			m, err := h.link.Receive()
			if err != nil {
				c.events <- event{host: h, gone: h.end(err)}
				return
			}
			c.events <- event{host: h, message: m}
		}
	})
}

// stop ends all daemons, and passes their last messages to handle.
func (c *Cluster) stop(handle func(event)) {
	for _, h := range append(slices.Clip(c.workers), c.own) {
		if h != nil {
			h.link.Close()
		}
		if h != nil && h.session != nil { // it may have frozen since its last task
			defer time.AfterFunc(stopPatience, h.session.Kill).Stop()
		}
	}
	go func() {
		c.running.Wait()
		close(c.events)
	}()
	for e := range c.events {
		handle(e)
	}
}

// Close stops a cluster that was given no job.
func (c *Cluster) Close() { c.stop(func(event) {}) }
