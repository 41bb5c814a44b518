package node

import (
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/net/wire"
)

// One of these arguments is the only one of a container's process, which finds its link on descriptor ContainerLink.
const (
	WorkerArgument = "--ringmr-worker"
	MasterArgument = "--ringmr-master"
	ContainerLink  = 3
)

const (
	// stopGrace is how long a container has to end by itself.
	stopGrace = 3 * time.Second
	// maxPrinted is how much of a container's stdout and stderr is logged.
	maxPrinted = 4 * mem.MiB
	shownLines = 10
)

type container struct {
	link    *wire.Link
	process *os.Process
	most    wire.Start
	cpus    []int
	pinned  bool
	memoryWatch
}

func (d *daemon) start(m wire.Start) {
	argument := MasterArgument
	if m.Net, m.Sheltered = d.config.Net, d.config.Sheltered; m.Master == nil {
		argument, m.Scratch, m.WorkDir, m.Tuning = WorkerArgument, d.scratch, d.workDir(), d.config.Tuning
	}
	path, err := d.programPath(m.Job.ID)
	var p *process
	if err == nil {
		p, err = takeProcess(path, argument, environment(m.Job.Environment))
	}
	if err != nil {
		d.link.Send(wire.Exited{Container: m.Container, Reason: "could not start: " + err.Error()})
		return
	}
	cmd, printed := p.cmd, p.printed
	printed.begin(d.link, m.Container)
	c := &container{most: m, link: p.link, process: cmd.Process}
	c.limit.Store(m.Memory)
	d.mu.Lock()
	d.containers[m.Container] = c
	d.mu.Unlock()
	c.link.Send(m)
	d.running.Go(func() {
		// A cgroup also limits the page cache, which a Go job that has its hosts to itself is welcome to.
		stopWatching := c.watchMemory(m.Master == nil && (d.config.Shared || m.Job.Settings.Commands != nil))
		d.relay(c)
		// The process is ending, and not yet reaped, so its group is still its own.
		proc.AwaitExit(cmd.Process.Pid)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		proc.ClearUp(m.WorkDir, cmd.Process.Pid)
		stopWatching()
		d.with(m.Container, func(*container) {
			d.cpus.Resize(c.cpus, 0)
			delete(d.containers, m.Container)
		})
		_ = cmd.Wait() // its state says the same
		c.link.Close()
		exited := wire.Exited{Container: m.Container, Reason: strings.TrimSpace(cmd.ProcessState.String() + "\n" + printed.LastWords(shownLines))}
		if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
			exited.Peak = max(c.peak.Load(), usage.Maxrss*mem.KiB)
		}
		if excess := c.excess.Load(); excess != nil {
			exited.Reason, exited.OverMemory = *excess, true
		}
		d.link.Send(exited)
	})
}

func (d *daemon) relay(c *container) {
	for {
		message, err := c.link.Receive()
		if err != nil {
			return
		}
		switch message.(type) {
		case wire.Shrink:
			c.shrunk.Store(true)
			continue
		case wire.Failed, wire.Done:
			if c.killedByKernel() { // which is not the task's result
				return
			}
		}
		d.link.Send(wire.Relay{Container: c.most.Container, Message: message})
	}
}

// allot confines a container to what it holds.
func (d *daemon) allot(c *container, m wire.Allot) {
	if c.most.Master != nil {
		return
	}
	// The process itself, and a heap for the output that it serves, stay however few its threads.
	base := (mem.MinContainer + c.most.Memory/10) * int64(c.most.CPUs-m.CPUs) / int64(c.most.CPUs)
	c.limit.Store(m.Memory + base)
	c.cpus = d.cpus.Resize(c.cpus, m.CPUs)
	if set, narrow := d.cpus.Set(c.cpus); narrow || c.pinned {
		c.pinned = true
		for range 2 { // a thread may start while they are listed
			proc.Snapshot().Family(c.process.Pid).Pin(set)
		}
	}
}

func (c *container) stop() {
	c.link.Close()
	time.AfterFunc(stopGrace, func() { _ = c.process.Kill() })
}

func (c *container) kill() {
	_ = c.process.Kill() // it may have ended
}
