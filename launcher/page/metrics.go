package page

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/launcher/console"
)

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// writeMetrics writes Prometheus's text format. All are gauges, as work can be undone.
func writeMetrics(w io.Writer, state State) {
	families := map[string][]string{}
	add := func(name, label, value string, n float64) {
		families[name] = append(families[name], fmt.Sprintf("ringmr_%s{%s=\"%s\"} %v\n", name, label, labelEscaper.Replace(console.Escape(value)), n))
	}
	if s := state.Story; s != nil {
		add("job_seconds", "name", s.Job, s.Seconds)
		add("running_tasks", "name", s.Job, float64(len(s.Running)))
		for _, name := range slices.Sorted(maps.Keys(s.Counters)) {
			add("counter", "name", name, float64(s.Counters[name]))
		}
		for _, stage := range s.Stages {
			add("stage_progress", "stage", strconv.Itoa(stage.ID), stage.Fraction)
		}
	}
	var cluster map[string][]struct {
		Name     string
		ID       int
		State    string
		CPUs     float64
		UsedCPUs float64 `json:"used_cpus"`
	}
	_ = json.Unmarshal(state.Cluster, &cluster) // there is none for a plain run
	for _, h := range cluster["hosts"] {
		add("host_cpus", "host", h.Name, h.CPUs)
		add("host_used_cpus", "host", h.Name, h.UsedCPUs)
	}
	for _, q := range cluster["queues"] {
		add("queue_used_cpus", "queue", q.Name, q.UsedCPUs)
	}
	states := map[string]float64{}
	for _, j := range cluster["jobs"] {
		states[j.State]++
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		add("jobs", "state", name, states[name])
	}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		_, _ = fmt.Fprintf(w, "# TYPE ringmr_%s gauge\n%s", name, strings.Join(families[name], "")) // the client may have gone
	}
}
