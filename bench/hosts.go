package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/gensort"
)

// testbed is the hosts of a race, in network namespaces.
type testbed struct {
	race
	dir string
}

func (b *testbed) script(verb string, arguments ...string) []string {
	return append([]string{"bench/testbed/testbed", verb, b.dir}, arguments...)
}

func (s Suite) startTestbed(r race) (*testbed, error) {
	b := &testbed{r, filepath.Join(s.Dir, "testbed")}
	if r.hosts == 0 {
		return b, nil
	}
	_, err := execute(b.script("up", strconv.Itoa(r.hosts))...)
	if err == nil && r.linkRate > 0 {
		if _, err = execute(b.script("shape", strconv.Itoa(r.linkRate), r.linkQueue)...); err != nil {
			err = errors.Join(err, b.stop())
		}
	}
	return b, err
}

func (b *testbed) stop() (err error) {
	if b.hosts > 0 {
		_, err = execute(b.script("down")...)
	}
	return err
}

// enter returns a cluster's file for some hosts, and the command that runs a launcher beside them.
func (b *testbed) enter(hosts string) (cluster string, prefix []string, err error) {
	if hosts == "" {
		return os.DevNull, nil, nil
	}
	cluster = filepath.Join(b.dir, hosts+".toml")
	return cluster, b.script("on", "head"), os.WriteFile(cluster, fmt.Appendf(nil, "[[host]]\nname = %q\n", hosts), 0o666)
}

// deal cuts whole records into a shard for each host, and returns the setting that names those.
func (b *testbed) deal(path string, size int64) (setting string, err error) {
	each := (size/gensort.RecordSize/int64(b.hosts) + 1) * gensort.RecordSize
	for i := 0; i < b.hosts && err == nil; i++ {
		_, err = execute("dd", "if="+path, fmt.Sprintf("of=%s/disks/n%d/shard", b.dir, i+1), "bs=1M", "iflag=skip_bytes,count_bytes", fmt.Sprint("skip=", int64(i)*each), fmt.Sprint("count=", each))
	}
	return "shards=" + b.dir + "/local/shard", err
}

func (b *testbed) sent() (float64, error) {
	bytes, err := execute(b.script("sent")...)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(bytes), 64)
}

// measure runs a job, and notes how much of shaped links' rate it used from the start of its last stage to the end.
func (b *testbed) measure(t *Timing, output string, run func() error) error {
	if b.linkRate == 0 {
		return run()
	}
	before, err := b.sent()
	if err := errors.Join(err, run()); err != nil {
		return err
	}
	after, err := b.sent()
	text, readErr := os.ReadFile(filepath.Join(output, "_events"))
	var events struct {
		Stages   []struct{ Start, End float64 }
		Counters counter.Set
	}
	if err := errors.Join(err, readErr, json.Unmarshal(text, &events)); err != nil {
		return err
	}
	last := events.Stages[len(events.Stages)-1]
	// Input that a host took over from another, and parity, are not the shuffle's.
	c := events.Counters
	shuffled := (after - before) * float64(c[counter.WireBytes]) / float64(c[counter.WireBytes]+c[counter.RemoteInputBytes]+c[counter.ParityBytes])
	t.LinkUse = append(t.LinkUse, 8*shuffled/(last.End-last.Start)/float64(b.hosts*b.linkRate))
	return nil
}
