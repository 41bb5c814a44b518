package node

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	// Memory is looked at this often, or as often as takes a hundredth of a processor.
	memoryPeriod = 200 * time.Millisecond
	watchShare   = 100
)

// watchMemory holds all of a container's processes to its memory. The engine's own
// data can go to scratch, so that is tried first unless the excess is large.
func (c *container) watchMemory(limit int64, ended <-chan struct{}) {
	limit += uncounted
	for pause, asked := memoryPeriod, false; ; {
		select {
		case <-ended:
			return
		case <-time.After(pause):
		}
		started, shrunk := time.Now(), c.shrunk.Load()
		used := proc.Snapshot().Family(c.process.Pid).Memory(limit)
		pause = min(max(memoryPeriod, watchShare*time.Since(started)), 10*memoryPeriod)
		switch {
		case used > limit+limit/2, used > limit && shrunk:
			c.excess.Store(new(fmt.Sprintf("it was stopped for using %s of memory, where it may use %s", humanize.IBytes(uint64(used)), humanize.IBytes(uint64(limit)))))
			c.kill()
			return
		case used > limit && !asked:
			asked = true
			c.link.Send(wire.Shrink{})
		}
	}
}
