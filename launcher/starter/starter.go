// Package starter knows the batch schedulers: what each has allocated, and how it starts a process on those hosts.
package starter

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/launcher/hostlist"
)

// The values of the keys `scheduler` and `starter`, besides the schedulers' names.
const (
	Detect = "auto"
	None   = "none"
	Own    = "auto"
	SSH    = "ssh"
	MPI    = "mpirun"
)

// Host is one of an allocation. Its resources are zero where the scheduler does not tell.
type Host struct {
	Name   string
	CPUs   int
	Memory int64
}

// Allocation is what a scheduler has granted.
type Allocation struct {
	Scheduler string
	Hosts     []Host
	// Scratch, if set, is a directory on each host's own disk.
	Scratch string
}

// Command starts one daemon on each of some hosts, and runs for as long as they do.
type Command struct {
	Hosts     []string
	Arguments []string
	// Set and Unset change its environment.
	Set, Unset []string
}

// Starter has the commands that run daemon on hosts. Where a command is for one host, it adds that one's name to daemon.
type Starter interface {
	Commands(hosts, daemon []string) []Command
}

// Scheduler is a back end.
type Scheduler interface {
	Starter
	Name() string
	// Inside reports whether this process runs within an allocation.
	Inside() bool
	Allocation() (Allocation, error)
	// End asks when the allocation ends. It is zero if that is never, or cannot be told.
	End() time.Time
}

// schedulers has first those that run within others.
var schedulers = []Scheduler{flux{}, slurm{}, pbs{}, lsf{}, gridEngine{}}

// Names lists the schedulers.
func Names() (names []string) {
	for _, s := range schedulers {
		names = append(names, s.Name())
	}
	return names
}

// Find returns the scheduler that the `scheduler` key chooses, or nil outside an allocation.
func Find(choice string) (Scheduler, error) {
	for _, s := range schedulers {
		if (choice == Detect || choice == s.Name()) && s.Inside() {
			return s, nil
		}
	}
	if choice != Detect && choice != None {
		return nil, fmt.Errorf("this is not running within a %s allocation", choice)
	}
	return nil, nil
}

// Short is a host's name without its domain. An address stays whole.
func Short(name string) string {
	if _, err := netip.ParseAddr(name); err != nil {
		name, _, _ = strings.Cut(name, ".")
	}
	return name
}

// OwnNames lists what an allocation may call this host.
func OwnNames() []string {
	hostname, _ := os.Hostname() // the scheduler's name may do
	return slices.DeleteFunc([]string{os.Getenv("SLURMD_NODENAME"), hostname}, func(name string) bool { return name == "" })
}

// Here returns the allocation's name for this host, or "".
func (a Allocation) Here() string {
	for _, own := range OwnNames() {
		for _, h := range a.Hosts {
			if Short(h.Name) == Short(own) {
				return h.Name
			}
		}
	}
	return ""
}

// add counts processors towards a host, which keeps the place where it first came.
func (a *Allocation) add(name string, cpus int) {
	i := len(a.Hosts) - 1
	if i < 0 || a.Hosts[i].Name != name {
		i = slices.IndexFunc(a.Hosts, func(h Host) bool { return h.Name == name })
	}
	if i < 0 {
		a.Hosts = append(a.Hosts, Host{Name: name, CPUs: cpus})
	} else {
		a.Hosts[i].CPUs += cpus
	}
}

// Read returns a scheduler's allocation, checked.
func Read(s Scheduler) (Allocation, error) {
	a, err := s.Allocation()
	if a.Scheduler = s.Name(); err == nil && len(a.Hosts) == 0 {
		err = errors.New("it lists no host")
	}
	for _, h := range a.Hosts {
		if _, bad := hostlist.Expand(h.Name); err == nil {
			err = bad
		}
	}
	if err != nil {
		return a, fmt.Errorf("cannot read the %s allocation: %w", s.Name(), err)
	}
	return a, nil
}

// hostFile returns the words of each line of the file that a variable names.
func hostFile(variable string) (lines [][]string, err error) {
	text, err := os.ReadFile(os.Getenv(variable))
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines, err
}

// ask returns what a scheduler's command prints, or "" if it fails. A busy server must not hold up a job for long.
func ask(environment []string, command ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), environment...), time.Second
	if printed, err := cmd.Output(); err == nil {
		return strings.TrimSpace(string(printed))
	}
	return ""
}

// capture returns the first group of a pattern in text, or "".
func capture(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// number returns 0 for what is not one.
func number(text string) int {
	n, _ := strconv.Atoi(text)
	return max(n, 0)
}

// clockTime reads [[hours:]minutes:]seconds.
func clockTime(text string) (d time.Duration) {
	for part := range strings.SplitSeq(text, ":") {
		d = 60*d + time.Duration(number(part))*time.Second
	}
	return d
}

// binarySize reads sizes such as 4gb or 4G, whose units schedulers take for powers of two.
func binarySize(text string) int64 {
	text = strings.TrimSuffix(strings.ToLower(text), "b")
	if strings.TrimRight(text, "kmgt") != text {
		text += "ib"
	}
	size, _ := humanize.ParseBytes(text) // 0 means that it is not known
	return int64(size)
}

func eachHost(hosts, daemon []string, prefix func(host string) []string) (commands []Command) {
	for _, host := range hosts {
		commands = append(commands, Command{Hosts: []string{host}, Arguments: slices.Concat(prefix(host), daemon, []string{host})})
	}
	return commands
}
