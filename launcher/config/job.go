package config

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/rm/master"
)

// maxPrefix leaves room in a file's name for the time, the run and the part.
const maxPrefix = 100

const (
	defaultAttempts = 4
	defaultTimeout  = 10 * time.Minute
	// minTimeout is well above what the engine's own look at a task takes.
	minTimeout = 100 * time.Millisecond
)

var variable = lazy.Regexp(`\$\{?[A-Z]`)

var jobKeys = slices.Concat([]string{
	"job", "program", "args", "input", "inputs", "shards", "output", "reducers", "split_size",
	"attempts", "timeout", "time_limit", "speculate", "protect", "queue", "priority", "master_memory",
	"format", "delimiter", "record_size", "column_separator", "header", "max_skipped_records",
	"output_format", "compress", "separator", "prefix", "timestamp", "direct",
	"map_cpus", "map_memory", "reduce_cpus", "reduce_memory",
}, commandKeys)

// Job is the content of job.toml.
type Job struct {
	*File
	Name, Program string
	// Inputs has `input` under the empty name.
	Inputs map[string]Paths
	Shards Paths
	Output string

	SplitSize         int64
	Attempts          int
	Speculate         bool
	Queue             string
	Priority          int
	MasterMemory      int64
	Protect           master.Protection
	Prefix            string
	Timestamp, Direct bool
	// Settings has all that the file alone decides.
	Settings task.Settings
	// Commands is set for a job of external programs, and Files has what they ship.
	Commands *command.Spec
	Files    []Shipment
	// Named has, by the key of a command, the paths of the files that it names.
	Named map[string][]string
	// Adapt, if set, completes the job once its input is listed.
	Adapt func(files []input.File) error
}

// InputKey is the key that sets the input of this name.
func InputKey(name string) string {
	if name == "" {
		return "input"
	}
	return "inputs." + name
}

func readJob(f *File) *Job {
	t := table{file: f, values: f.values}
	t.allow(jobKeys...)
	j := &Job{
		File: f, Name: t.text("job"), Program: t.path("program"),
		Inputs: map[string]Paths{}, Shards: t.paths("shards", "$HOME"), Output: t.path("output"),
		SplitSize: t.size("split_size", 1), Prefix: t.text("prefix"), Timestamp: t.flag("timestamp"), Direct: t.flag("direct"),
		Attempts: cmp.Or(t.count("attempts", 1, 100), defaultAttempts), Settings: readSettings(t),
	}
	if t.has("input") || t.has("shards") {
		j.Inputs[""] = t.paths("input", os.Getenv("HOME"))
	}
	inputs, args := t.table("inputs"), t.table("args")
	for _, name := range inputs.names() {
		if j.Inputs[name] = inputs.paths(name, os.Getenv("HOME")); name == "" {
			inputs.fail(name, "an input needs a name")
		}
	}
	for _, name := range args.names() {
		j.Settings.Args[name] = args.scalar(name)
	}
	switch {
	case !t.has("output") && (args.has("output") || inputs.has("output")):
		t.fail("output", "this key must stand above the first [table]")
	case !t.has("output"):
		t.fail("output", "every job needs this key, the directory to make")
	case variable().MatchString(t.text("output")):
		t.fail("output", "variables are not expanded here: let the shell do that, with --set output=...")
	case len(j.Prefix) > maxPrefix || input.Hidden(j.Prefix) || strings.ContainsAny(j.Prefix, "/\x00"):
		t.fail("prefix", "it starts file names, so it has no / in it, no _ or . in front, and %d bytes at most", maxPrefix)
	}
	j.readCommands(t)
	j.Queue, j.Priority, j.MasterMemory = t.text("queue"), t.count("priority", -1000, 1000), t.size("master_memory", mem.MinMaster)
	j.Speculate = t.flag("speculate") || !t.has("speculate") && j.Commands == nil
	j.Protect = master.Protection(t.choice("protect", string(master.ProtectAuto), string(master.ProtectAlways), string(master.ProtectNever)))
	return j
}

func readSettings(t table) task.Settings {
	need := func(kind string) plan.Need {
		return plan.Need{CPUs: t.count(kind+"_cpus", 1, maxCPUs), Memory: t.size(kind+"_memory", mem.MiB)}
	}
	return task.Settings{
		Dir: t.file.Dir, Args: map[string]string{}, Reducers: t.count("reducers", 0, plan.MaxParts), ReducersSet: t.has("reducers"),
		Format: readFormat(t), MaxSkipped: int64(t.count("max_skipped_records", 0, math.MaxInt32)),
		Separator:    cmp.Or(t.escaped("separator"), "\t"),
		OutputFormat: strings.TrimPrefix(t.choice("output_format", "text", task.SequenceOfBlocks, task.SequenceOfRecords), "text"),
		Compress:     strings.TrimPrefix(t.choice("compress", append([]string{"none"}, compression.Writable()...)...), "none"),
		Timeout:      max(cmp.Or(t.duration("timeout"), defaultTimeout), minTimeout), TimeLimit: t.duration("time_limit"),
		MapNeed: need("map"), ReduceNeed: need("reduce"),
	}
}

func readFormat(t table) input.Format {
	format := input.Format{Delimiter: t.escaped("delimiter"), Size: int(t.size("record_size", 1))}
	if t.has("format") {
		var names []string
		for _, kind := range input.Kinds {
			names = append(names, string(kind))
		}
		format.Kind = input.Kind(t.choice("format", names...))
	}
	if t.has("header") {
		format.Header = t.choice("header", input.HeaderSend, input.HeaderDrop, input.HeaderNone)
	}
	separator := t.escaped("column_separator")
	switch {
	case len(format.Delimiter) > input.MaxDelimiter:
		t.fail("delimiter", "it may have %d bytes at most", input.MaxDelimiter)
	case format.Delimiter != "" && format.Kind != "" && format.Kind != input.Lines && format.Kind != input.KeyValue:
		t.fail("delimiter", "it ends lines, so it does not go with %s: a table's columns have `column_separator`", format.Kind)
	case (format.Kind == input.Fixed) != t.has("record_size"):
		t.fail("record_size", `this key and format = "fixed" go together`)
	case len(separator) > 1 || strings.ContainsAny(separator, "\"\r\n\x00"):
		t.fail("column_separator", "want one ASCII character, other than a quote or a line's end")
	case separator != "":
		format.Separator = separator[0]
	}
	return format
}

// Values has the text of each key that is set, with those of [args] and [env] apart.
func (j *Job) Values() map[string]string {
	t, values := table{file: j.File, values: j.values}, map[string]string{}
	for _, key := range t.names() {
		if key != "args" && key != "env" {
			values[key] = fmt.Sprint(t.value(key))
			continue
		}
		for _, name := range t.table(key).names() {
			values[key+"."+name] = t.table(key).scalar(name)
		}
	}
	return values
}
