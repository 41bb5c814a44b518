package starter

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ringmr/ringmr/launcher/hostlist"
)

type flux struct{}

func (flux) Name() string { return "flux" }

// Inside leaves out a task of a Flux job, whose FLUX_URI is that of all its instance, and the system's own instance.
func (flux) Inside() bool {
	return os.Getenv("FLUX_URI") != "" && os.Getenv("FLUX_JOB_ID") == "" && !strings.HasSuffix(os.Getenv("FLUX_URI"), "/run/flux/local")
}

func (flux) ranks() ([]string, error) {
	return hostlist.Expand(ask(nil, "flux", "getattr", "hostlist"))
}

// Allocation leaves the processors to each daemon, which inherits its broker's.
func (f flux) Allocation() (a Allocation, err error) {
	ranks, err := f.ranks()
	for _, name := range ranks {
		a.add(name, 0)
	}
	return a, err
}

func (flux) End() time.Time {
	// With no limit, it prints the largest number.
	if left := number(ask(nil, "flux", "job", "timeleft")); left > 0 && left < math.MaxInt32 {
		return time.Now().Add(time.Duration(left) * time.Second)
	}
	return time.Time{}
}

func (f flux) Commands(hosts, daemon []string) []Command {
	ranks, _ := f.ranks() // they have been read before
	return eachHost(hosts, daemon, func(host string) []string {
		return []string{"flux", "exec", "-r", strconv.Itoa(slices.Index(ranks, host))}
	})
}
