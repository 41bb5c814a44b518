// Package resume decides what a run keeps of the last one's work.
package resume

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/config"
)

// Fingerprint has a hash of each thing that a job's output depends on, by the name that
// messages give it. It is stored in journals.
type Fingerprint map[string]string

const (
	inputPart   = "the input"
	programPart = "the program"
	// reducerFile starts the name of a file that only the reducer names.
	reducerFile = "the reducer's file "
	// maxHashed is the size up to which a file is known by its content, and not by its size and time.
	maxHashed = 64 << 20
)

// unrelated has the keys that do not change the output, or that other parts stand for.
var unrelated = []string{
	"input", "inputs", "shards", "files", "program", "output", "attempts", "timeout", "time_limit", "speculate", "protect",
	"max_skipped_records", "max_failed_tasks", "map_cpus", "map_memory", "reduce_cpus", "reduce_memory", "queue", "priority", "master_memory",
}

// lastStage has the parts that no map output depends on.
var lastStage = []string{"`reducer`", "`output_format`", "`compress`", "`separator`", "`prefix`", "`timestamp`"}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:32] }

// Take returns the fingerprint of a job, but for its input.
func Take(name string, c *config.Job) (_ Fingerprint, err error) {
	f := Fingerprint{}
	for key, value := range c.Values() {
		// What a command prints may depend on where its input is cut.
		if !slices.Contains(unrelated, key) && (key != "split_size" || c.Commands != nil) {
			f["`"+key+"`"] = hash(value)
		}
	}
	f["`job`"] = hash(name)
	if f[programPart], err = BuildID(); err != nil || c.Commands == nil {
		return f, err
	}
	if rest := *c.Commands; rest.Streaming != nil {
		f["`reducer`"] = hash(rest.Reducer.Line)
		for _, variable := range slices.DeleteFunc(slices.Clone(rest.Env), isResource) {
			name, value, _ := strings.Cut(variable, "=")
			f["the property "+name] = hash(value)
		}
		rest.Files, rest.Reducer, rest.Env = nil, command.Program{}, nil
		text, _ := json.Marshal(rest) // it is plain data
		f["the streaming command line"] = hash(string(text))
	}
	names := map[string][]string{} // what tasks call each file
	for _, path := range slices.Concat(slices.Collect(maps.Values(c.Named))...) {
		names[path] = nil
	}
	for _, shipped := range c.Commands.Files {
		names[shipped.File.Path] = append(names[shipped.File.Path], shipped.Name)
	}
	for path, called := range names {
		part := "the file " + path
		if slices.Contains(c.Named["reducer"], path) && !slices.Contains(c.Named["mapper"], path) && !slices.Contains(c.Named["combiner"], path) {
			part = reducerFile + path
		}
		content, err := identify(path)
		if f[part] = hash(fmt.Sprint(called, content)); err != nil && called != nil {
			return nil, err
		}
	}
	return f, nil
}

var resourceProperty = lazy.Regexp(`^mapred(uce)?_[a-z_]*(attempts|timeout|memory_mb|vcores|speculative[a-z_]*|reducer|reduce_streamprocessor)=|^stream_reduce_streamprocessor=`)

func isResource(variable string) bool { return resourceProperty().MatchString(variable) }

func identify(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	} else if info.Size() > maxHashed {
		return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()), nil
	}
	content := xxh3.New()
	_, err = io.Copy(content, file)
	return fmt.Sprint(content.Sum128()), err
}

// BuildID is a hash that the linker has taken of the program. Reading all of that would double a small job's time.
func BuildID() (string, error) {
	const self = "/proc/self/exe"
	program, err := elf.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	const shortest = 64
	if note := program.Section(".note.go.buildid"); note != nil && note.Size >= shortest {
		id, err := note.Data()
		return hash(string(id)), err
	}
	return identify(self)
}

// AddInputs completes a fingerprint.
func (f Fingerprint) AddInputs(inputs map[string][]input.File) {
	sum, line := xxh3.New(), []byte{}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		for _, file := range inputs[name] {
			line = append(append(append(append(line[:0], name...), 0), file.Name()...), 0)
			for _, n := range []uint64{uint64(file.Size), uint64(file.Modified), uint64(file.Changed), file.Inode} {
				line = binary.LittleEndian.AppendUint64(line, n)
			}
			_, _ = sum.Write(line) // a hash takes all
		}
	}
	f[inputPart] = fmt.Sprintf("%x", sum.Sum128().Bytes())
}

// SameInput compares that part alone.
func (f Fingerprint) SameInput(other Fingerprint) bool { return f[inputPart] == other[inputPart] }

// String is one hash of all.
func (f Fingerprint) String() string { return hash(fmt.Sprint(map[string]string(f))) }

// Tolerating is String for an output that leaves something out, as far as the settings allowed.
func (f Fingerprint) Tolerating(s task.Settings) string {
	return hash(fmt.Sprint(f, s.MaxFailed, s.MaxSkipped))
}

// Changes lists the parts in which two fingerprints differ.
func (f Fingerprint) Changes(old Fingerprint) (changed []string) {
	all := maps.Clone(f)
	maps.Copy(all, old)
	for _, part := range slices.Sorted(maps.Keys(all)) {
		if f[part] != old[part] {
			changed = append(changed, part)
		}
	}
	return changed
}
