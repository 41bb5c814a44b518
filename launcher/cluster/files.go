package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

// unshared gathers the hosts that work through the launcher's.
type unshared struct {
	heard         int
	input, output []string
	noted         bool
}

// add returns how many have been heard from.
func (u *unshared) add(host string, r wire.Ready) int {
	if !r.SeesInput {
		u.input = append(u.input, host)
	}
	if !r.SeesOutput {
		u.output = append(u.output, host)
	}
	u.heard++
	return u.heard
}

func (u *unshared) note(out *console.Console) {
	const named = 3
	note := func(names []string, what string) {
		if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > named {
			names = append(names[:named], fmt.Sprintf("and %d more", len(names)-named))
		}
		if len(names) > 0 && !u.noted {
			out.Note("%s through this host, as it is not shared with %s", what, strings.Join(names, ", "))
		}
	}
	note(u.input, "the input is read")
	note(u.output, "the output is written")
	u.noted = true
}

// ShardsError says why a host's shards cannot be read.
type ShardsError struct{ Host, Problem string }

func (e *ShardsError) Error() string { return fmt.Sprintf("on %s, %s", e.Host, e.Problem) }

// Shards has the hosts list their files, and returns those by entry, path and host.
func (j *Job) Shards(ctx context.Context, dir string, entries []string) (all []input.File, err error) {
	j.link.Send(wire.Survey{Dir: dir, Shards: entries})
	var found wire.Surveys
	select {
	case found = <-j.surveys:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	holders := map[input.File]string{}
	for entry := range entries {
		var files []input.File
		for _, h := range j.Hosts {
			s, answered := found.Hosts[h.Name]
			if !answered || s.Problem != "" {
				return nil, &ShardsError{h.Name, cmp.Or(s.Problem, "the daemon has gone")}
			}
			if files = append(files, s.Shards[entry]...); len(s.Shards[entry]) > 0 {
				j.shardHosts[h.Name] = h.Address
			}
		}
		for _, f := range files {
			host := f.Host
			f.Host = ""
			if other, seen := holders[f]; seen && other != host {
				return nil, &ShardsError{host, fmt.Sprintf("%s is the same file as on %s, and would be read twice: list shared files under `input`", f.Path, other)}
			}
			holders[f] = host
		}
		slices.SortFunc(files, func(a, b input.File) int { return strings.Compare(a.Path+"\x00"+a.Host, b.Path+"\x00"+b.Host) })
		all = append(all, files...)
	}
	return all, nil
}

// withServers tells an attempt where its shards are.
func (j *Job) withServers(m wire.Message) wire.Message {
	assign, ok := m.(wire.Assign)
	if !ok || len(j.shardHosts) == 0 {
		return m
	}
	assign.Servers = map[string]transport.Address{}
	for _, p := range assign.Attempt.Task.Pieces {
		for _, host := range slices.Concat(p.Hosts, p.Span.File.Hosts()) {
			assign.Servers[host] = j.shardHosts[host]
		}
	}
	return assign
}
