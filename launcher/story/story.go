// Package story records what happens in a run, and draws conclusions from that.
//
// A Story is stored as JSON in an output's _events. Every later release must read
// version 1: fields may be added, but none renamed or given another meaning.
package story

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/counter"
)

const (
	version = 1
	// maxAttempts bounds a story; beyond it, only those that fail are added, up to twice as many.
	maxAttempts = 200_000
	// maxLog is how much of the log's end a story holds.
	maxLog = 64 << 10
)

// Story is that of one run. Times are seconds from its start.
type Story struct {
	Version  int         `json:"version"`
	Job      string      `json:"job"`
	Output   string      `json:"output"`
	State    string      `json:"state"`
	Error    string      `json:"error,omitempty"`
	Started  time.Time   `json:"started"`
	Seconds  float64     `json:"seconds"`
	Counters counter.Set `json:"counters"`
	Findings []string    `json:"findings"`
	Hosts    []Host      `json:"hosts"`
	Stages   []Stage     `json:"stages"`
	// Attempts has those that have ended, from the one numbered First. Running has the others.
	First    int       `json:"first"`
	Attempts []Attempt `json:"attempts"`
	Running  []Attempt `json:"running"`
	Log      string    `json:"log"`
}

// Host is one that has had a container.
type Host struct {
	Name string `json:"name"`
	Rack string `json:"rack,omitempty"`
	// Container is the latest, with what it holds.
	Container int    `json:"container"`
	CPUs      int    `json:"cpus"`
	Memory    int64  `json:"memory"`
	Peak      int64  `json:"peak"`
	Lost      string `json:"lost,omitempty"`
	// Fetched has the bytes that it has read from each host.
	Fetched counter.Set `json:"fetched"`
}

// Stage is one that has started.
type Stage struct {
	ID       int         `json:"id"`
	Name     string      `json:"name"`
	Tasks    int         `json:"tasks"`
	Done     int         `json:"done"`
	Fraction float64     `json:"fraction"`
	Start    float64     `json:"start"`
	End      float64     `json:"end"`
	Busy     float64     `json:"busy"`
	Counters counter.Set `json:"counters"`
	// These describe its shuffle.
	Parts   []int64  `json:"parts,omitempty"`
	Records int64    `json:"records,omitempty"`
	HotKeys []HotKey `json:"hot_keys,omitempty"`
	// Unsplit is its largest input that one thread had to read or unpack.
	Unsplit      string `json:"unsplit,omitempty"`
	UnsplitBytes int64  `json:"unsplit_bytes,omitempty"`
}

// HotKey is task.HotKey.
type HotKey struct {
	Key     string `json:"key"`
	Part    int    `json:"part"`
	Records int64  `json:"records"`
}

// Attempt has short names, as there are many.
type Attempt struct {
	Stage int `json:"s"`
	Task  int `json:"t"`
	// Host is an index of Hosts.
	Host  int     `json:"h"`
	Slot  int     `json:"l"`
	Start float64 `json:"a"`
	End   float64 `json:"z"`
	Bytes int64   `json:"b,omitempty"`
	// State is empty for one that succeeded.
	State string `json:"x,omitempty"`
	Error string `json:"e,omitempty"`
}

// The states of an attempt.
const (
	Running   = "running"
	Failed    = "failed"
	Lost      = "lost"
	Abandoned = "abandoned"
)

// Since returns a copy without the first n attempts, which shares nothing that is later changed.
func (s *Story) Since(n int) Story {
	since := *s
	since.First = min(max(n, 0), len(s.Attempts))
	since.Attempts, since.Counters, since.Hosts, since.Stages = slices.Clip(s.Attempts[since.First:]), maps.Clone(s.Counters), slices.Clone(s.Hosts), slices.Clone(s.Stages)
	for i, h := range s.Hosts {
		since.Hosts[i].Fetched = maps.Clone(h.Fetched)
	}
	for i, stage := range s.Stages {
		since.Stages[i].Counters, since.Stages[i].HotKeys = maps.Clone(stage.Counters), slices.Clone(stage.HotKeys)
	}
	return since
}

// Extend is the reverse.
func (s *Story) Extend(since Story) {
	kept := s.Attempts
	if since.First < len(kept) {
		kept = slices.Clip(kept[:since.First]) // copies made by Since may still read the rest
	}
	since.First, since.Attempts = 0, append(kept, since.Attempts...)
	*s = since
}

// Write stores a story.
func (s *Story) Write(path string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}

// Read returns a stored story.
func Read(path string) (*Story, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var s Story
	if err := json.Unmarshal(text, &s); err != nil || s.Version != version {
		return nil, fmt.Errorf("%s does not hold events that this release of ringmr can read", path)
	}
	return &s, nil
}
