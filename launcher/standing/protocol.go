// Package standing is a cluster that outlives its jobs: its manager, and the client that talks to that.
//
// The manager keeps its state in a private directory beside the cluster's file:
//
//	NAME.ringmr/
//	    credentials      JSON: how to reach the manager, and what it asks to be shown
//	    log              the manager's own
//	    jobs/ID/
//	        job          "ringmr job 1", a line's end, and a gob of record
//	        program      until the job has ended, unless it is the manager's own
//	        log          what its masters printed
package standing

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/ringmr/ringmr/net/identity"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

// credentials is the content of that file.
type credentials struct {
	// Version is wire.Version, and Manager the name of that process.
	Version, Manager string
	Address          transport.Address
	Credentials      *identity.Credentials
}

// Dir returns the directory of the cluster that a path stands for: its file, that directory, or the credentials in it.
func Dir(path string) string {
	switch filepath.Ext(path) {
	case ".ringmr":
		return path
	case "":
		if filepath.Base(path) == credentialsName {
			return filepath.Dir(path)
		}
	}
	return strings.TrimSuffix(path, ".toml") + ".ringmr"
}

const credentialsName = "credentials"

// Request is what a client asks, one to a connection.
type Request struct {
	Verb Verb
	// File and Settings are for Up.
	File     string
	Settings []string
	// These are for Submit. The program is left out if it is the manager's.
	Submission wire.Submission
	Witnesses  wire.Witnesses
	Program    []byte
	// Job is zero for all.
	Job    int
	Hosts  []string
	Follow bool
}

// Verb is a kind of Request.
type Verb int

// The verbs.
const (
	Status Verb = iota
	Up
	Submit
	Logs
	Wait
	Kill
	Drain
	Down
)

// Reply answers a Request. Logs gets several with Text before the last.
type Reply struct {
	Text  []byte
	Error string
	// Warnings name the hosts that could not be started.
	Warnings []string
	Cluster  Cluster
	Job      Job
}

// Cluster is the state of one, as --json prints it.
type Cluster struct {
	// Program is the manager's build.
	Program string `json:"-"`
	// Page is the address of the status page.
	Page       string  `json:"page,omitempty"`
	Directions string  `json:"-"`
	Hosts      []Host  `json:"hosts"`
	Queues     []Queue `json:"queues"`
	Jobs       []Job   `json:"jobs"`
}

// Use is what some containers hold, those of masters aside.
type Use struct {
	UsedCPUs   int   `json:"used_cpus"`
	UsedMemory int64 `json:"used_memory"`
}

// Host is one of a cluster. Its state is up, draining or down.
type Host struct {
	Name   string `json:"name"`
	State  string `json:"state"`
	CPUs   int    `json:"cpus"`
	Memory int64  `json:"memory"`
	Use
	Masters int `json:"masters"`
}

// Queue has percentages.
type Queue struct {
	Name    string  `json:"name"`
	Share   float64 `json:"share"`
	Ceiling float64 `json:"ceiling"`
	Used    float64 `json:"used"`
	Use
}

// Job is one that was submitted.
type Job struct {
	ID       int    `json:"id"`
	Name     string `json:"job"`
	Queue    string `json:"queue"`
	Priority int    `json:"priority"`
	State    string `json:"state"`
	Output   string `json:"output"`
	Master   string `json:"master,omitempty"`
	Progress string `json:"progress,omitempty"`
	Use
	Submitted time.Time `json:"submitted"`
	// These are set once it has ended.
	Status   int              `json:"-"`
	Seconds  float64          `json:"seconds"`
	Counters map[string]int64 `json:"counters"`
	Error    string           `json:"error,omitempty"`
}

// The states of a job.
const (
	Queued    = "queued"
	Running   = "running"
	Succeeded = "succeeded"
	Failed    = "failed"
	Killed    = "killed"
)

// Ended reports whether the job will do no more.
func (j Job) Ended() bool { return j.State != Queued && j.State != Running }
