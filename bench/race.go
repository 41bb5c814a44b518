package bench

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/meter"
	"github.com/ringmr/ringmr/core/counter"
)

// race is some entries that take turns. Times are compared with the first's.
type race struct {
	name, about string
	quick       bool
	entries     []entry
	// mostRuns, unless zero, limits a slow one.
	mostRuns int
	// hosts is how many the testbed must have, and linkRate, unless zero, their bits a second.
	hosts, linkRate int
	// linkQueue is how long a packet may wait at such a link.
	linkQueue string
}

// work is a job with its input.
type work struct {
	// name is the one that peers know it by.
	name     string
	input    input
	settings []string
	check    check
}

type input struct {
	name     string
	size     int64
	generate data.Generator
	// fileSize, if set, makes it a directory of many files.
	fileSize int
}

// entry is one way to do some work: ringmr's, unless it names a peer.
type entry struct {
	name string
	work
	peer string
	// program is a package of the checkout, or newModule. The default is mrlaunch.
	program string
	// cores, if set, lists those that it may use.
	cores string
	// hosts, if set, lists those of the testbed that it runs on.
	hosts string
	// sharded deals its input out to their own disks.
	sharded bool
	// encode and decode, if set, are the settings of a sort that makes its input, and of one that makes its output plain.
	encode, decode []string
}

// newModule stands for the module that `mrlaunch new` writes.
const newModule = "new"

// runner is an entry made ready.
type runner struct {
	entry
	Timing
	plainInput string
	command    []string
}

// run warms each entry up, measuring its memory, and then times them by turns. Every output is checked.
func (s Suite) run(r race) (result Race, err error) {
	bed, err := s.startTestbed(r)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, bed.stop(), clean(s.output())) }()
	runners, wanted := make([]runner, len(r.entries)), map[string]string{}
	for i, e := range r.entries {
		if runners[i], err = s.prepare(e, bed); err != nil {
			return result, err
		}
	}
	for round := range min(s.Runs, cmp.Or(r.mostRuns, s.Runs)) + 1 {
		for i := range runners {
			c := &runners[i]
			if err = clean(s.output()); err == nil {
				err = bed.measure(&c.Timing, s.output(), func() error { return c.run(round > 0) })
			}
			if err == nil {
				err = s.verify(c, wanted)
			}
			if err != nil {
				return result, fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	result = Race{Name: r.name, About: r.about}
	for _, c := range runners {
		result.Entries = append(result.Entries, c.Timing)
	}
	return result, nil
}

func (s Suite) output() string { return filepath.Join(s.Dir, "output") }

func launch(binary, cluster, in, out string, settings []string) []string {
	command := []string{binary, cluster, os.DevNull, "--quiet", "--json", "--set=" + in, "--set=output=" + out}
	for _, setting := range settings {
		command = append(command, "--set="+setting)
	}
	return command
}

func execute(command ...string) (string, error) {
	stdout, _, err := meter.Time(exec.Command(command[0], command[1:]...))
	return stdout, err
}

// convert has ringmr write lines in another form.
func convert(in, out string, settings []string) error {
	_, err := execute(launch("bin/mrlaunch", os.DevNull, "input="+in, out, append(settings, "job=sort", "reducers=0"))...)
	return err
}

// once makes a path unless it exists.
func once(path string, create func() error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return create()
}

func (s Suite) prepare(e entry, bed *testbed) (c runner, err error) {
	size := int64(float64(e.input.size) * s.Scale)
	in := filepath.Join(s.Dir, fmt.Sprint(e.input.name, "-", size))
	c = runner{entry: e, Timing: Timing{Name: e.name, Bytes: size}, plainInput: in}
	err = once(in, func() error {
		if e.input.fileSize > 0 {
			return data.WriteFiles(in, e.input.generate, size, e.input.fileSize)
		}
		return data.WriteFile(in, e.input.generate, size)
	})
	if err == nil && e.encode != nil {
		in += "," + strings.Join(e.encode, ",")
		err = once(in, func() error { return convert(c.plainInput, in, append(e.encode, "split_size=1TB")) })
	}
	if err != nil {
		return c, err
	}
	if e.peer != "" {
		// The script's own start is not the peer's.
		words, err := execute("bench/peers/command", e.peer, e.work.name, in, s.output())
		c.command = strings.Split(strings.TrimSuffix(words, "\x00"), "\x00")
		return c, err
	}
	binary, err := s.build(cmp.Or(e.program, "cmd/mrlaunch"))
	if err != nil {
		return c, err
	}
	cluster, prefix, err := bed.enter(e.hosts)
	if in = "input=" + in; err == nil && e.sharded {
		in, err = bed.deal(c.plainInput, size)
	}
	if e.cores != "" {
		prefix = append(prefix, "taskset", "-c", e.cores)
	}
	c.command = slices.Concat(prefix, launch(binary, cluster, in, s.output(), e.settings))
	return c, err
}

func (s Suite) build(program string) (binary string, err error) {
	binary = filepath.Join(s.Dir, filepath.Base(program))
	dir := program
	if program == newModule {
		dir = filepath.Join(s.Dir, "module")
		if err = os.RemoveAll(dir); err == nil {
			_, err = execute("bin/mrlaunch", "new", dir)
		}
	}
	if err == nil {
		_, err = execute("go", "build", "-C", dir, "-o", binary)
	}
	return binary, err
}

func (c *runner) run(timed bool) (err error) {
	cmd := exec.Command(c.command[0], c.command[1:]...)
	if !timed && c.hosts != "" { // whose processes are not the command's children
		_, _, err = meter.Time(cmd)
		return err
	} else if !timed {
		c.Peak, err = meter.PeakMemory(cmd)
		return err
	}
	stdout, took, err := meter.Time(cmd)
	if c.Seconds = append(c.Seconds, took.Seconds()); err == nil && c.peer == "" {
		var result struct{ Counters counter.Set }
		err = json.Unmarshal([]byte(stdout), &result)
		c.Records = cmp.Or(result.Counters[counter.MapOutputRecords], result.Counters[counter.InputRecords])
	}
	return err
}

// verify takes the digests that outputs must have, by work and input, and adds to them.
func (s Suite) verify(c *runner, wanted map[string]string) (err error) {
	out, key := s.output(), c.work.name+" "+c.plainInput
	if c.check.digest == nil {
		return nil
	}
	if wanted[key] == "" && c.check.expect != nil {
		if wanted[key], err = c.check.expect(c.plainInput); err != nil {
			return err
		}
	}
	if c.decode != nil {
		out += "-plain"
		defer os.RemoveAll(out)
		if err := convert(s.output(), out, c.decode); err != nil {
			return err
		}
	}
	got, err := c.check.digest(out)
	if wanted[key] = cmp.Or(wanted[key], got); err == nil && got != wanted[key] {
		err = fmt.Errorf("it wrote %s, not %s", got, wanted[key])
	}
	return err
}

// clean keeps one entry from paying for another's writes.
func clean(output string) error {
	defer syscall.Sync()
	return os.RemoveAll(output)
}
