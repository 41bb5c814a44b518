package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/launcher/cluster"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/master"
)

// connect starts the hosts, unless the job has a link to a standing cluster. One that
// cannot be reached is left out, unless there are shards.
func (r *run) connect(ctx context.Context) (err error) {
	if r.job != nil {
		return nil
	}
	r.placement.Dir = r.output.Transient()
	if r.pool, err = pool.New(r.placement); err != nil {
		return err
	}
	hasShards, reached := len(r.config.Shards.Entries) > 0, 0
	refused := func(err error) bool { _, is := errors.AsType[*pool.RefusedError](err); return is }
	var first atomic.Pointer[error]
	failures := r.pool.Add(ctx, r.inventory.Hosts, func(err error) bool {
		fatal := hasShards || refused(err)
		return fatal && first.CompareAndSwap(nil, &err)
	})
	if r.launched = true; ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for i, failure := range failures {
		switch name, fatal := r.inventory.Hosts[i].Name, first.Load(); {
		case failure == nil:
			reached++
		case fatal == nil:
			r.console.Warn("%s is left out: %v", name, failure)
		case refused(*fatal):
			return *fatal
		case errors.Is(failure, *fatal):
			return fmt.Errorf("%s has shards of the input, and cannot be reached: %w", name, failure)
		}
	}
	if reached == 0 {
		return fmt.Errorf("no host could be reached, so %w", master.ErrNoHosts)
	}
	r.launched = false
	r.job, err = cluster.Connect(r.pool.Connect(), r.console, r.stopper.heed)
	return err
}

// checkNeeds refuses a job whose tasks fit on no host.
func checkNeeds(c *config.Job, hosts []wire.Host) error {
	for _, kind := range []struct {
		name string
		plan.Need
	}{{"map", c.Settings.MapNeed}, {"reduce", c.Settings.ReduceNeed}} {
		if len(hosts) == 0 || slices.ContainsFunc(hosts, func(h wire.Host) bool { return kind.Fit(h.CPUs, h.Memory) > 0 }) {
			continue
		}
		key, largest := kind.name+"_memory", slices.MaxFunc(hosts, func(a, b wire.Host) int { return cmp.Compare(a.Memory, b.Memory) })
		if most := slices.MaxFunc(hosts, func(a, b wire.Host) int { return a.CPUs - b.CPUs }); kind.CPUs > most.CPUs {
			key, largest = kind.name+"_cpus", most
		}
		return c.Blame(key, fmt.Sprintf("each task asks for more than any host has to spare: %s has %s and %s for tasks",
			largest.Name, english.Plural(largest.CPUs, "CPU", ""), humanize.IBytes(uint64(largest.Memory/4*3))))
	}
	return nil
}
