// Package command makes a job of external programs.
package command

import (
	"bytes"
	"encoding/gob"

	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/task"
)

// JobName is that of every such job.
const JobName = "mapper | reducer"

// Spec describes the programs, and the bytes between them and the engine.
type Spec struct {
	// A program that is left out passes on what it is given.
	Mapper, Combiner, Reducer Program
	Files                     []Shipped
	Env                       []string

	// MapIn is how the mapper is given a record's key and value, where it gets a key at
	// all. Combiners talk like reducers.
	MapIn, MapOut, ReduceIn, ReduceOut Protocol
	DropHeader                         bool
	LinesPerTask                       int
	// Order and Partition have no ranges where the whole key counts.
	Order, Partition hadoop.KeyFields

	// Streaming is set for Hadoop Streaming's conventions.
	Streaming *Streaming
}

// Program is a line for bash or, if Arguments is set, a program to run as it is.
type Program struct {
	Line      string
	Arguments []string
}

func (p Program) isSet() bool { return p.Line != "" }

// Streaming is what only that has.
type Streaming struct {
	// SendKey gives a mapper of text the key too. InputAsText turns both into Text first.
	SendKey, InputAsText bool
	// InputKey and InputValue are the types of the input's pairs.
	InputKey, InputValue hadoop.Type
	PartitionByFields    bool
	Aggregate            bool
	MaxUnique            int64
	LazyOutput           bool
	IgnoreStatus         bool
	ReporterPrefix       string
}

// Encode returns the Spec as task.Settings carries it.
func (s *Spec) Encode() ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(s)
	return encoded.Bytes(), err
}

// Job runs the Spec in its settings.
var Job = task.Job{Name: JobName, Drive: func(settings task.Settings, executor task.Executor) error {
	j := &job{executor: executor, mapOnly: settings.ReducersSet && settings.Reducers == 0}
	if err := gob.NewDecoder(bytes.NewReader(settings.Commands)).Decode(&j.Spec); err != nil {
		return err
	}
	settings.ReducersSet = settings.ReducersSet && !j.mapOnly
	j.settings = settings
	return mr.NewJob(JobName, j.drive).Drive(settings, executor)
}}
