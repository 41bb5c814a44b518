package node

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node/host"
)

const (
	// Memory is looked at this often, or as often as takes a hundredth of a processor.
	memoryPeriod = 200 * time.Millisecond
	watchShare   = 100
)

type memoryWatch struct {
	limit, peak atomic.Int64
	// shrunk means that the container has given back what memory it can.
	shrunk atomic.Bool
	// excess says by how much it was over its memory, if it was stopped for that.
	excess atomic.Pointer[string]
	cgroup atomic.Pointer[host.Cgroup]
}

// watchMemory holds all of a container's processes to its memory. The engine's own
// data can go to scratch, so that is tried first unless the excess is half as much again.
// A cgroup enforces that second bound between two looks; joining one is slow, so a short job never does.
func (c *container) watchMemory(confine bool) (stop func()) {
	ending, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for pause, asked := memoryPeriod, false; c.excess.Load() == nil; confine = false {
			select {
			case <-ending:
				return
			case <-time.After(pause):
			}
			started, shrunk, limit := time.Now(), c.shrunk.Load(), c.limit.Load()+uncounted
			family := proc.Snapshot().Family(c.process.Pid)
			used := family.Memory(limit)
			c.peak.Store(max(c.peak.Load(), used))
			if pause = min(max(memoryPeriod, watchShare*time.Since(started)), 10*memoryPeriod); confine {
				c.confine()
			}
			if g := c.cgroup.Load(); g != nil {
				g.Limit(limit + limit/2)
			}
			switch {
			case used > limit+limit/2, used > limit && shrunk:
				c.stopFor(humanize.IBytes(uint64(used)))
			case c.killedByKernel():
			case used > limit && !asked:
				asked = true
				c.link.Send(wire.Shrink{})
			}
		}
	}()
	return func() {
		close(ending)
		<-ended
		if g := c.cgroup.Load(); g != nil {
			c.killedByKernel()
			g.Remove()
		}
	}
}

func (c *container) confine() {
	if g := host.NewCgroup(c.most.Container); g != nil {
		g.Add(c.process.Pid) // first, so that no new child is missed
		for _, p := range proc.Snapshot().Family(c.process.Pid) {
			g.Add(p.PID)
		}
		c.cgroup.Store(g)
	}
}

// killedByKernel stops a container of which the cgroup has killed any process.
func (c *container) killedByKernel() bool {
	g := c.cgroup.Load()
	if g == nil || !g.Killed() {
		return false
	}
	c.stopFor("over " + humanize.IBytes(uint64(c.limit.Load()*3/2)))
	return true
}

func (c *container) stopFor(used string) {
	c.excess.CompareAndSwap(nil, new(fmt.Sprintf("it was stopped for using %s of memory, where it may use %s", used, humanize.IBytes(uint64(c.limit.Load())))))
	c.kill()
}
