package config

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/tuning"
	"github.com/ringmr/ringmr/launcher/hostlist"
	"github.com/ringmr/ringmr/launcher/ssh"
	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/node"
	"github.com/ringmr/ringmr/rm"
)

// Localhost is the name of the launcher's own host, which needs no ssh.
const Localhost = "localhost"

const (
	maxCPUs           = 4096
	defaultSSHTimeout = 10 * time.Second
	defaultFanOut     = 64
	defaultGrace      = 30 * time.Second
)

var clusterKeys = []string{"transport", "network", "cpus", "memory", "scratch", "ssh", "host", "scheduler", "starter", "queue", "grace", "tuning"}

// Cluster is the content of cluster.toml.
type Cluster struct {
	*File
	Transport, Network string
	// Hosts has at least one. Unless they are Listed, it is this one, with the settings for any.
	Hosts              []Host
	Listed             bool
	Scheduler, Starter string
	// FanOut is how many hosts the launcher logs in to itself.
	FanOut int
	Queues []rm.Queue
	Grace  time.Duration
}

// Host is one host of the inventory. Resources are zero for the host's default.
type Host struct {
	Name, Rack string
	CPUs       int
	Memory     int64
	Scratch    Paths
	SSH        ssh.Settings
	Tuning     tuning.Tuning
}

func readCluster(f *File) *Cluster {
	top := table{file: f, values: f.values}
	top.allow(clusterKeys...)
	c := &Cluster{File: f, Transport: top.choice("transport", transport.QUIC, transport.TCP), Network: top.text("network")}
	c.Scheduler = top.choice("scheduler", slices.Concat([]string{starter.Detect, starter.None}, starter.Names())...)
	c.Starter = top.choice("starter", starter.Own, starter.SSH, starter.MPI)
	c.FanOut = cmp.Or(top.table("ssh").count("fan_out", 1, hostlist.Max), defaultFanOut)
	c.Queues, c.Grace = readQueues(top), cmp.Or(top.duration("grace"), defaultGrace)
	seen := map[string]bool{}
	for _, t := range top.tables("host") {
		t.allow("name", "rack", "cpus", "memory", "scratch", "ssh")
		if !t.has("name") {
			t.fail("name", "every [[host]] needs this key")
		}
		names, err := hostlist.Expand(strings.Join(t.list("name"), ","))
		if err != nil {
			t.fail("name", "%v", err)
		}
		host := readHost(top, t)
		for _, host.Name = range names {
			if seen[host.Name] {
				t.fail("name", "%s is listed twice", host.Name)
			}
			seen[host.Name], c.Hosts = true, append(c.Hosts, host)
		}
		if len(c.Hosts) > hostlist.Max {
			t.fail("name", "%v", hostlist.ErrTooMany)
			break
		}
	}
	c.Listed = len(c.Hosts) > 0
	// This also checks values at the top that every host overrides.
	if host := readHost(top, top); len(c.Hosts) == 0 {
		host.Name = Localhost
		c.Hosts = []Host{host}
	}
	return c
}

// nearest returns the table whose value of key counts: a host's own, unless
// --set gave one for all.
func nearest(top, own table, key string) table {
	if own.has(key) && !top.isSet(key) {
		return own
	}
	return top
}

func readHost(top, own table) Host {
	topSSH, ownSSH := top.table("ssh"), own.table("ssh")
	if own.prefix == "" {
		ownSSH.allow("user", "port", "options", "timeout", "fan_out")
	} else {
		ownSSH.allow("user", "port", "options", "timeout")
	}
	return Host{
		Rack:    own.text("rack"),
		Tuning:  readTuning(top.table("tuning")),
		CPUs:    nearest(top, own, "cpus").count("cpus", 1, maxCPUs),
		Memory:  nearest(top, own, "memory").size("memory", node.MinMemory),
		Scratch: nearest(top, own, "scratch").paths("scratch", "$HOME"),
		SSH: ssh.Settings{
			User:    nearest(topSSH, ownSSH, "user").text("user"),
			Port:    nearest(topSSH, ownSSH, "port").count("port", 1, math.MaxUint16),
			Options: nearest(topSSH, ownSSH, "options").list("options"),
			Timeout: cmp.Or(nearest(topSSH, ownSSH, "timeout").duration("timeout"), defaultSSHTimeout),
		},
	}
}

var tuningKeys = []string{"chunk_size", "bucket_size", "buckets", "radix_bits", "spill_at", "merge_fan_in", "fetches", "compression"}

func readTuning(t table) tuning.Tuning {
	t.allow(tuningKeys...)
	size := func(key string, least, most int64) int {
		n := t.size(key, least)
		if n > most {
			t.fail(key, "it must be %s at most", humanize.IBytes(uint64(most)))
		}
		return int(n)
	}
	return tuning.Tuning{
		ChunkSize: size("chunk_size", mem.KiB, mem.MiB), BucketSize: size("bucket_size", 64*mem.KiB, 64*mem.MiB), Buckets: t.count("buckets", 16, plan.MaxParts),
		RadixBits: t.count("radix_bits", 4, 16), SpillAt: t.count("spill_at", 10, 100), MergeFanIn: t.count("merge_fan_in", 2, 1024), Fetches: t.count("fetches", 1, 16),
		Compression: t.choice("compression", tuning.Auto, tuning.Always, tuning.Never),
	}
}
