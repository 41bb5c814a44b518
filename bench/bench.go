// Package bench times whole runs of ringmr beside its peers.
package bench

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/meter"
)

// Suite is a run of the benchmarks, from the top of a checkout.
type Suite struct {
	Workloads []string `default:"terasort,wordcount,sessionize" enum:"terasort,wordcount,sessionize,pipes,kmers,files,structs,pagerank,loop" help:"What to run: ${enum}."`
	Peers     []string `default:"duckdb" enum:"duckdb,spark,hadoop,unix,kmc" help:"Whom to run beside: ${enum}."`
	Runs      int      `default:"5" help:"Timed runs of each."`
	Scale     float64  `default:"1" help:"Multiplies the size of the inputs."`
	Dir       string   `default:"out/bench" type:"path" help:"Where inputs are kept and outputs written."`
}

// contender is one system on one workload.
type contender struct {
	name    string
	command func() *exec.Cmd
	peak    uint64
	times   []time.Duration
}

func (c *contender) median() float64 { return c.times[len(c.times)/2].Seconds() }

// Run prints a Markdown table.
func (s Suite) Run(table io.Writer) error {
	if s.Runs < 1 || s.Scale <= 0 {
		return errors.New("--runs and --scale must be above zero")
	}
	if err := os.MkdirAll(s.Dir, 0o777); err != nil {
		return err
	}
	fmt.Fprint(table, "| workload | system | median s | range s | ratio | peak memory |\n|---|---|--:|--:|--:|--:|\n")
	for _, w := range workloads {
		if !slices.Contains(s.Workloads, w.name) {
			continue
		}
		w.size = int64(float64(w.size) * s.Scale)
		contenders, err := s.race(w)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		for _, c := range contenders {
			slices.Sort(c.times)
			fmt.Fprintf(table, "| %s, %s | %s | %.2f | %.2f–%.2f | %.1f | %s |\n", w.name, humanize.Bytes(uint64(w.size)), c.name,
				c.median(), c.times[0].Seconds(), c.times[len(c.times)-1].Seconds(), c.median()/contenders[0].median(), humanize.Bytes(c.peak))
		}
	}
	return nil
}

// race warms each contender up, measuring its memory and checking its output, and
// then times them by turns.
func (s Suite) race(w workload) ([]*contender, error) {
	in, out := filepath.Join(s.Dir, fmt.Sprintf("%s-%d", w.name, w.size)), filepath.Join(s.Dir, "output")
	_, err := os.Stat(in)
	if errors.Is(err, fs.ErrNotExist) && w.fileSize > 0 {
		err = data.WriteFiles(in, w.generate, w.size, w.fileSize)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = data.WriteFile(in, w.generate, w.size)
	}
	var want string
	if err == nil && w.expect != nil {
		want, err = w.expect(in)
	}
	if err != nil {
		return nil, err
	}
	contenders, err := s.contenders(w, in, out)
	if err != nil {
		return nil, err
	}
	for round := range s.Runs + 1 {
		for _, c := range contenders {
			if err := clean(out); err != nil {
				return nil, err
			}
			if err := c.run(round > 0); err != nil {
				return nil, fmt.Errorf("%s: %w", c.name, err)
			}
			got, err := w.digest(out)
			if err != nil {
				return nil, err
			} else if want != "" && got != want {
				return nil, fmt.Errorf("%s wrote %s, not %s", c.name, got, want)
			}
			want = got
		}
	}
	return contenders, clean(out)
}

func (s Suite) contenders(w workload, in, out string) (contenders []*contender, err error) {
	add := func(name string, command ...string) {
		contenders = append(contenders, &contender{name: name, command: func() *exec.Cmd { return exec.Command(command[0], command[1:]...) }})
	}
	for _, way := range w.ways {
		binary, err := s.build(way.program)
		if err != nil {
			return nil, err
		}
		command := []string{binary, os.DevNull, "--quiet"}
		for _, setting := range append(way.settings, "input="+in, "output="+out) {
			command = append(command, "--set", setting)
		}
		add(way.name, command...)
	}
	for _, peer := range s.Peers {
		if slices.Contains(w.peers, peer) {
			add(peer, "bench/peers/run", peer, w.name, in, out)
		}
	}
	return contenders, nil
}

func (s Suite) build(program string) (binary string, err error) {
	binary = filepath.Join(s.Dir, filepath.Base(program))
	dir := program
	if program == newModule {
		dir = filepath.Join(s.Dir, "module")
		if err = os.RemoveAll(dir); err == nil {
			_, err = meter.Time(exec.Command("bin/mrlaunch", "new", dir))
		}
	}
	if err == nil {
		_, err = meter.Time(exec.Command("go", "build", "-C", dir, "-o", binary))
	}
	return binary, err
}

func (c *contender) run(timed bool) (err error) {
	if !timed {
		c.peak, err = meter.PeakMemory(c.command())
		return err
	}
	took, err := meter.Time(c.command())
	c.times = append(c.times, took)
	return err
}

// clean keeps one contender from paying for another's writes.
func clean(output string) error {
	defer syscall.Sync()
	return os.RemoveAll(output)
}
