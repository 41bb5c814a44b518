package pool

import (
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/starter"
)

// Place fits an inventory to the allocation that this process runs in, if any, and returns the options that follow.
func Place(inventory *config.Cluster) (o Options, scheduler starter.Scheduler, err error) {
	o = Options{Transport: inventory.Transport, Network: inventory.Network, FanOut: inventory.FanOut}
	if scheduler, err = starter.Find(inventory.Scheduler); err != nil {
		return o, nil, inventory.Blame("scheduler", err.Error())
	}
	if scheduler != nil {
		allocation, err := starter.Read(scheduler)
		if err != nil {
			return o, nil, inventory.Blame("scheduler", err.Error())
		}
		here := allocation.Here()
		if err := inventory.Confine(allocation, here); err != nil {
			return o, nil, err
		}
		// With more hosts this one is started like the rest, which gives it all of its share whatever this process has.
		if o.Sheltered = true; len(inventory.Hosts) == 1 {
			o.Own = here
		}
		if inventory.Starter == starter.Own {
			o.Starter = scheduler
		}
	}
	if inventory.Starter == starter.MPI {
		o.Starter = starter.MPIRun{}
	}
	first := inventory.Hosts[0].Name
	o.Alone = len(inventory.Hosts) == 1 && (first == config.Localhost || first == o.Own)
	return o, scheduler, nil
}
