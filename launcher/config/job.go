package config

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
)

// maxPrefix leaves room in a file's name for the time, the run and the part.
const maxPrefix = 100

var variable = regexp.MustCompile(`\$\{?[A-Z]`)

var jobKeys = []string{
	"job", "program", "input", "inputs", "shards", "output", "reducers", "delimiter", "split_size",
	"separator", "prefix", "timestamp", "direct", "args",
}

// Job is the content of job.toml.
type Job struct {
	*File
	Name, Program string
	// Inputs has `input` under the empty name.
	Inputs map[string]Paths
	Shards Paths
	Output string

	Reducers    int
	ReducersSet bool
	SplitSize   int64

	Delimiter, Separator, Prefix string
	Timestamp, Direct            bool
	Args                         map[string]string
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
		Reducers: t.count("reducers", 0, plan.MaxParts), ReducersSet: t.has("reducers"), SplitSize: t.size("split_size", 1),
		Delimiter: t.escaped("delimiter"), Separator: cmp.Or(t.escaped("separator"), "\t"), Prefix: t.text("prefix"),
		Timestamp: t.flag("timestamp"), Direct: t.flag("direct"), Args: map[string]string{},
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
		j.Args[name] = args.scalar(name)
	}
	switch {
	case !t.has("output") && (args.has("output") || inputs.has("output")):
		t.fail("output", "this key must stand above the first [table]")
	case !t.has("output"):
		t.fail("output", "every job needs this key, the directory to make")
	case variable.MatchString(t.text("output")):
		t.fail("output", "variables are not expanded here: let the shell do that, with --set output=...")
	case len(j.Delimiter) > input.MaxDelimiter:
		t.fail("delimiter", "it may have %d bytes at most", input.MaxDelimiter)
	case len(j.Prefix) > maxPrefix || input.Hidden(j.Prefix) || strings.ContainsAny(j.Prefix, "/\x00"):
		t.fail("prefix", "it starts file names, so it has no / in it, no _ or . in front, and %d bytes at most", maxPrefix)
	}
	return j
}
