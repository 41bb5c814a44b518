package launcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

type doctorCommand struct {
	Cluster string   `arg:"" predictor:"path" optional:"" help:"The cluster's file. Default: the allocation, or this machine."`
	Job     string   `arg:"" predictor:"path" optional:"" help:"A job whose input and output to look for. Default: this directory."`
	Set     []string `sep:"none" placeholder:"KEY=VALUE" help:"Set a key of either file."`
	JSON    bool     `help:"Print the hosts and faults to stdout as one JSON object."`
}

func (doctorCommand) Help() string {
	return "It exits with 1 if a host cannot do its part. " + example("doctor cluster.toml job.toml")
}

type fault struct {
	Host    string `json:"host"`
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
	Fatal   bool   `json:"fatal"`
}

type checkup struct {
	// Hosts is the table, by its headings.
	Hosts  []map[string]string `json:"hosts"`
	Faults []fault             `json:"faults"`
}

var checkupColumns = []string{"host", "login", "cpus", "memory", "scratch", "disk", "files", "clock", "input", "output", "next", "via", "tcp", "udp"}

func (c doctorCommand) run(s session) int {
	found, err := c.examine(s)
	status := show(onCluster{JSON: c.JSON}, s, err, found, func() { found.print(s.stdout) })
	if slices.ContainsFunc(found.Faults, func(f fault) bool { return f.Fatal }) {
		return statusFailed
	}
	return status
}

func (c doctorCommand) load(s session) (inventory *config.Cluster, w wire.Witnesses, output string, err error) {
	r := &run{console: s.console}
	if c.Job == "" && c.Cluster != "" {
		if _, _, notAJob := config.Load("", c.Cluster, c.Set); notAJob == nil {
			c.Cluster, c.Job = "", c.Cluster
		}
	}
	if c.Job != "" {
		inventory, r.config, err = config.Load(c.Cluster, c.Job, c.Set)
	} else {
		inventory, r.config, err = config.LoadValues(c.Cluster, "--set", map[string]any{"output": "out"}, c.Set)
	}
	if err != nil {
		return nil, w, "", err
	}
	inputs, err := r.listInputs()
	if err != nil {
		return nil, w, "", err
	}
	if w, err = witnesses(r.config, inputs); err != nil {
		err = r.config.Blame("output", err.Error())
	}
	return inventory, w, filepath.Dir(w.Marker), err
}

func (c doctorCommand) examine(s session) (found checkup, err error) {
	inventory, witnesses, output, err := c.load(s)
	if err != nil {
		return found, err
	}
	defer os.Remove(witnesses.Marker)
	options, _, err := pool.Place(inventory)
	if err != nil {
		return found, err
	}
	options.Dir, options.Transport = output, transport.QUIC
	hosts, err := pool.New(options)
	if err != nil {
		return found, err
	}
	defer hosts.Close()
	failures := hosts.Add(context.Background(), inventory.Hosts, func(error) bool { return false })
	up, _ := hosts.Status()
	surveys := hosts.Survey(wire.Survey{Witnesses: witnesses, Examine: true})
	found.Faults = []fault{}
	for i, h := range inventory.Hosts {
		at := slices.IndexFunc(up, func(other pool.HostStatus) bool { return other.Name == h.Name })
		if at < 0 {
			found.addFailure(h.Name, cmp.Or(failures[i], errors.New("its daemon has ended")))
			continue
		}
		survey := surveys[h.Name]
		found.addHost(up[at].Host, survey, len(witnesses.Files) > 0, output)
		if len(up) > 1 {
			found.addLinks(h.Name, up[(at+1)%len(up)].Name, survey.Health, inventory.Transport)
		}
	}
	return found, nil
}

func (c *checkup) addFailure(host string, err error) {
	f, login := fault{host, "it is down or refuses the login: " + err.Error(), "make `ssh -o BatchMode=yes " + host + " true` work, or take the host out", true}, "failed"
	if refused, ok := errors.AsType[*pool.RefusedError](err); ok {
		remedies := map[string]string{"scratch": "set `scratch` to a directory that you can write there", "network": "set `network` to an interface or CIDR that it has", "memory": "free some, or set `memory`"}
		problems := map[string]string{"scratch": "scratch is not writable: "}
		f.Problem, f.Remedy, login = problems[refused.Key]+refused.Problem, remedies[refused.Key], "ok"
	} else if strings.Contains(err.Error(), "the program is for") {
		f.Problem, f.Remedy = err.Error(), "launch from a host of the same architecture, or take it out"
	}
	c.Hosts, c.Faults = append(c.Hosts, map[string]string{"host": host, "login": login}), append(c.Faults, f)
}

func rate(p wire.Probe) string {
	if p.Problem != "" {
		return "failed"
	}
	return humanize.Bytes(uint64(p.Rate)) + "/s"
}

func (c *checkup) check(bad bool, f fault) {
	if bad {
		c.Faults = append(c.Faults, f)
	}
}

func (c *checkup) addHost(h wire.Host, s wire.Surveyed, hasInput bool, output string) {
	health, shared := s.Health, map[bool]string{true: "shared", false: "not shared"}
	row := map[string]string{
		"host": h.Name, "login": "ok", "cpus": strconv.Itoa(h.CPUs), "memory": humanize.IBytes(uint64(h.Memory)), "scratch": humanize.Bytes(uint64(h.Room)), "disk": rate(health.Disk),
		"files": strconv.FormatUint(health.OpenFiles, 10), "clock": fmt.Sprintf("%+.1fs", math.Round(10*health.Clock.Seconds())/10+0), "output": shared[s.SeesOutput],
	}
	if c.Hosts = append(c.Hosts, row); hasInput {
		row["input"] = shared[s.SeesInput]
	}
	scratch := strings.Join(health.Scratch, ", ")
	c.check(s.Problem != "", fault{h.Name, s.Problem, "run this again", true})
	c.check(health.Disk.Problem != "", fault{h.Name, "scratch is not writable: " + health.Disk.Problem, "free some room, or set `scratch` to another directory", true})
	c.check(h.Room < mem.GiB, fault{h.Name, "there is little room in " + scratch, "add a directory to `scratch`", false})
	c.check(health.Disk.Rate > 0 && health.Disk.Rate < 20e6, fault{h.Name, "writing in " + scratch + " is slow", "set `scratch` to a local disk", false})
	c.check(health.OpenFiles < 4096, fault{h.Name, "a process may open few files", "have the hard limit of `ulimit -n` raised", false})
	c.check(health.Processes < uint64(16*h.CPUs), fault{h.Name, "you may start few threads", "have `ulimit -u` raised, or lower `cpus`", false})
	c.check(health.Clock.Abs() > 5*time.Second, fault{h.Name, "its clock differs from this host's, so files' times mislead", "have it synchronised", false})
	c.check(!s.SeesInput, fault{h.Name, "the input is not shared with it, and would be read through this host", "put it on a shared file system, or use `shards`", false})
	c.check(!s.SeesOutput, fault{h.Name, "the output path " + output + " is not shared with it, and would be written through this host", "put it on a shared file system", false})
}

func (c *checkup) addLinks(host, next string, health wire.Health, over string) {
	row := c.Hosts[len(c.Hosts)-1]
	row["next"], row["via"], row["tcp"], row["udp"] = next, health.Interface, rate(health.TCP), rate(health.UDP)
	noTCP, noUDP := health.TCP.Problem != "", health.UDP.Problem != ""
	c.check(noTCP, fault{host, "TCP to " + next + " is blocked: " + health.TCP.Problem, "have high ports opened between the hosts, or set `network` to one that they share", noUDP || over == transport.TCP})
	c.check(noUDP && over == transport.QUIC, fault{host, "UDP to " + next + " is blocked", `set transport = "tcp" to skip the trial, or have high UDP ports opened`, false})
}

func (c checkup) print(out io.Writer) {
	columns := slices.DeleteFunc(slices.Clone(checkupColumns), func(column string) bool {
		return !slices.ContainsFunc(c.Hosts, func(h map[string]string) bool { return h[column] != "" })
	})
	rows := [][]string{strings.Fields(strings.ToUpper(strings.Join(columns, " ")))}
	for _, h := range c.Hosts {
		var row []string
		for _, column := range columns {
			row = append(row, cmp.Or(h[column], "-"))
		}
		rows = append(rows, row)
	}
	if console.Table(out, rows); len(c.Faults) == 0 {
		fmt.Fprintln(out, "\nAll is well.")
	}
	for _, f := range c.Faults {
		fmt.Fprint(out, console.Escape(fmt.Sprintf("\n%s: %s: %s\n  remedy: %s\n", map[bool]string{true: "fault", false: "warning"}[f.Fatal], f.Host, f.Problem, f.Remedy)))
	}
}
