package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/node"
)

// Confine fits the inventory to a scheduler's allocation. Here is its host that this process runs on, if any.
func (c *Cluster) Confine(a starter.Allocation, here string) error {
	listed := c.Hosts
	if c.Hosts = nil; !c.Listed {
		listed = slices.Repeat(listed, len(a.Hosts))
		for i, h := range a.Hosts {
			listed[i].Name = h.Name
		}
	}
	granted := map[string]starter.Host{}
	for _, h := range a.Hosts {
		granted[starter.Short(h.Name)] = h
	}
	for _, h := range a.Hosts { // a full name tells two with the same first part apart
		granted[h.Name] = h
	}
	granted[Localhost] = granted[here]
	seen := map[string]bool{}
	for _, h := range listed {
		grant := cmp.Or(granted[h.Name], granted[starter.Short(h.Name)])
		if seen[grant.Name] {
			return c.Blame("host", grant.Name+" is listed under two names")
		} else if grant.Name == "" {
			return c.Blame("host", fmt.Sprintf("%s is not in the %s allocation: leave the hosts out to use all of that, or set scheduler = \"none\"", h.Name, a.Scheduler))
		}
		// Beside the daemon there may be the launcher and the starter.
		memory := max(grant.Memory-grant.Memory/20-64*mem.MiB, min(grant.Memory, node.MinMemory))
		if seen[grant.Name], h.CPUs, h.Memory = true, atMost(h.CPUs, grant.CPUs), atMost(h.Memory, memory); h.Name != Localhost {
			h.Name = grant.Name
		}
		if len(h.Scratch.Entries) == 0 && a.Scratch != "" {
			h.Scratch.Entries = []string{a.Scratch}
		}
		c.Hosts = append(c.Hosts, h)
	}
	return nil
}

// atMost is the lesser of two amounts, either of which is zero if it is not known.
func atMost[N int | int64](a, b N) N { return min(cmp.Or(a, b), cmp.Or(b, a)) }
