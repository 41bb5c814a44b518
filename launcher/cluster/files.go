package cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/net/wire"
)

// noteUnshared says which hosts work through the launcher's.
func (c *Cluster) noteUnshared() {
	const named = 3
	note := func(sees func(*host) bool, what string) {
		var names []string
		for _, h := range c.workers {
			if h != c.own && !sees(h) {
				names = append(names, h.Name)
			}
		}
		if len(names) > named {
			names = append(names[:named], fmt.Sprintf("and %d more", len(names)-named))
		}
		if len(names) > 0 {
			c.console.Note("%s through this host, as it is not shared with %s", what, strings.Join(names, ", "))
		}
	}
	note(func(h *host) bool { return h.SeesInput }, "the input is read")
	note(func(h *host) bool { return h.SeesOutput }, "the output is written")
}

// Shards lists the files that the survey found, by entry, path and host.
func (c *Cluster) Shards() (all []input.File, err error) {
	holders := map[input.File]string{}
	for entry := range c.workers[0].Shards {
		var files []input.File
		for _, h := range c.workers {
			files = append(files, h.Shards[entry]...)
		}
		for _, f := range files {
			host := f.Host
			f.Host = ""
			if other, seen := holders[f]; seen && other != host {
				problem := fmt.Sprintf("%s is the same file as on %s, and would be read twice: list shared files under `input`", f.Path, other)
				return nil, &RefusedError{host, wire.Refused{Key: "shards", Problem: problem}}
			}
			holders[f] = host
		}
		slices.SortFunc(files, func(a, b input.File) int { return strings.Compare(a.Path+"\x00"+a.Host, b.Path+"\x00"+b.Host) })
		all = append(all, files...)
	}
	return all, nil
}
