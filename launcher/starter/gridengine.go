package starter

import (
	"cmp"
	"os"
	"time"
)

type gridEngine struct{}

func (gridEngine) Name() string { return "gridengine" }

func (gridEngine) Inside() bool {
	return os.Getenv("PE_HOSTFILE") != "" || os.Getenv("SGE_JOB_SPOOL_DIR") != "" && os.Getenv("NSLOTS") != ""
}

func (gridEngine) resource(name string) string {
	return capture(`hard resource_list:\s+(?:\S*,)?`+name+`=([^,\s]+)`, ask(nil, "qstat", "-j", os.Getenv("JOB_ID")))
}

func (g gridEngine) Allocation() (a Allocation, err error) {
	lines := [][]string{{cmp.Or(OwnNames()...), os.Getenv("NSLOTS")}} // with no parallel environment
	if os.Getenv("PE_HOSTFILE") != "" {
		lines, err = hostFile("PE_HOSTFILE")
	}
	for _, words := range lines {
		a.add(words[0], max(number(words[min(len(words)-1, 1)]), 1))
	}
	perSlot := binarySize(g.resource("(?:h_vmem|h_rss|m_mem_free)"))
	for i := range a.Hosts {
		a.Hosts[i].Memory = perSlot * int64(a.Hosts[i].CPUs)
	}
	return a, err
}

func (g gridEngine) End() time.Time {
	variable := "PE_HOSTFILE"
	if os.Getenv(variable) == "" {
		variable = "JOB_SCRIPT"
	}
	return afterStart(variable, clockTime(g.resource("h_rt")))
}

func (gridEngine) Commands(hosts, daemon []string) []Command {
	return eachHost(hosts, daemon, func(host string) []string { return []string{"qrsh", "-inherit", "-nostdin", "-V", host} })
}
