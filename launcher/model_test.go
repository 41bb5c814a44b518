package launcher_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mr"
)

// A random job's input has lines of key, value and a number of copies.
func eachCopy(line string, emit func(key, value string)) {
	fields := strings.Split(line, "\t")
	copies, _ := strconv.Atoi(fields[2])
	for i := range copies {
		emit(fields[0], strconv.Itoa(i*7919%1000)+fields[1])
	}
}

func byLength(key string, parts int) int { return len(key) % parts }

// longer is associative and commutative, and its results vary in size.
func longer(a, b string) string {
	if cmp.Or(len(a)-len(b), strings.Compare(a, b)) > 0 {
		return a
	}
	return b
}

func randomJob(p *mr.Plan) error {
	groups := mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(string, string)) error {
		eachCopy(line, emit)
		return nil
	}).GroupByKey()
	switch mr.Arg(p, "parts", "") {
	case "total":
		groups = groups.TotalOrder()
	case "custom":
		groups = groups.PartitionBy(byLength)
	}
	switch mr.Arg(p, "values", "") {
	case "sorted":
		groups = mr.SortValuesBy(groups, func(value string) uint8 { return value[0] })
	case "combined":
		groups.Combine(longer).Pairs().WriteText()
		return nil
	}
	mr.Reduce(groups, func(_ *mr.Task, key string, values *mr.Values[string], emit func(string, string)) error {
		for value := range values.All() {
			emit(key, value)
		}
		return nil
	}).WriteText()
	return nil
}

// model is what a random job must write.
func model(lines []string, reducers int, parts, values string) []string {
	groups, out := map[string][]string{}, make([][]byte, reducers)
	for _, line := range lines {
		eachCopy(line, func(key, value string) { groups[key] = append(groups[key], value) })
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group, part := groups[key], map[string]int{"hash": int(xxh3.HashString(key) % uint64(reducers)), "custom": byLength(key, reducers)}[parts]
		switch values {
		case "sorted":
			slices.SortStableFunc(group, func(a, b string) int { return cmp.Compare(a[0], b[0]) })
		case "combined":
			group = []string{slices.MaxFunc(group, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })}
		}
		for _, value := range group {
			out[part] = append(out[part], key+"\t"+value+"\n"...)
		}
	}
	return strings.Split(string(bytes.Join(out, []byte("|"))), "|")
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomLines makes about size bytes of map output, some of it under a hot key.
func randomLines(r *rand.Rand, size int) (lines []string) {
	prefix, keys, hot := pick(r, "", "https://example.org/a/long/shared/prefix/"), pick(r, 3, 500, 1<<30), pick(r, 0, 0.7)
	giants := r.IntN(3)
	for size > 0 {
		key, value, copies := prefix+strconv.FormatInt(int64(r.IntN(keys)), 3+keys%30), strings.Repeat("v", pick(r, 0, 5, 250, 900)), 1+r.IntN(20)
		if r.Float64() < hot {
			key = pick(r, "", "hot", "hot", "hot", "hot\x00")
		}
		if giants > 0 && r.IntN(200) == 0 {
			value, copies, giants = strings.Repeat("g", 1<<20), 1, giants-1
		}
		lines, size = append(lines, fmt.Sprintf("%s\t%d%s\t%d", key, len(lines), value, copies)), size-copies*(len(key)+len(value)+8)
	}
	return lines
}

var seeds = flag.Int("seeds", 24, "how many random jobs to run")

func TestRandomJobsMatchTheModel(t *testing.T) {
	testbed.StandIn(t, testbed.PlainLogin)
	taken, ran := counter.Set{}, 0
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			ran++
			taken.Merge(runRandomJob(t, rand.New(rand.NewPCG(uint64(seed), 0))))
		})
	}
	for _, path := range []string{counter.Spills, counter.OversizeRecords, counter.SortedRuns, counter.InterimMerges, counter.FetchedBytes} {
		if ran == *seeds && taken[path] == 0 {
			t.Errorf("no job had any %s", path)
		}
	}
}

func runRandomJob(t *testing.T, r *rand.Rand) counter.Set {
	t.Helper()
	dir, size := t.TempDir(), pick(r, 0, 2_000, 1<<20, 8<<20, 40<<20, 40<<20)
	lines := randomLines(r, size)
	for i, rest := 0, lines; i == 0 || len(rest) > 0; i++ {
		n := min(len(rest), r.IntN(len(lines)+1))
		testbed.Write(t, dir, fmt.Sprintf("in/%03d", i), strings.Join(rest[:n], pick(r, "\n", "\r\n")))
		rest = rest[n:]
	}
	reducers, parts, values := pick(r, 1, 2, 7, 40), pick(r, "hash", "total", "custom"), pick(r, "plain", "sorted", "combined")
	cluster := fmt.Sprintf("network = '127.0.0.0/8'\ntransport = '%s'\ncpus = %d\nmemory = '%dMiB'\n[[host]]\nname = '%s'\n",
		pick(r, "quic", "tcp"), 1+r.IntN(4), pick(r, 64, 64, 100, 1000), pick(r, "localhost", "localhost", "a", "localhost,a", "a[1-3]", "localhost,a[1-3]"))
	job := fmt.Sprintf("job = 'random'\ninput = 'in'\noutput = 'out'\nreducers = %d\nsplit_size = %d\nargs = {parts = '%s', values = '%s'}\n",
		reducers, 1+size/pick(r, 1, 30, 1000), parts, values)
	for _, setting := range []string{
		pick(r, "chunk_size = '1KiB'", "chunk_size = '1MiB'"), pick(r, "bucket_size = '64KiB'", "bucket_size = '64MiB'"), pick(r, "buckets = 16", "buckets = 65536"),
		pick(r, "radix_bits = 4", "radix_bits = 16"), pick(r, "spill_at = 10", "spill_at = 100"), pick(r, "merge_fan_in = 2", "merge_fan_in = 1024"),
		pick(r, "fetches = 1", "fetches = 16"), pick(r, "compression = 'always'", "compression = 'never'"),
	} {
		if r.IntN(3) == 0 {
			cluster = "tuning." + setting + "\n" + cluster
		}
	}
	t.Logf("%d bytes\n%s%s", size, cluster, job)
	counters := testbed.Counters(t, exec.Command("mrlaunch", testbed.Write(t, dir, "cluster.toml", cluster), testbed.Write(t, dir, "job.toml", job)))
	got, want := testbed.Parts(t, filepath.Join(dir, "out")), model(lines, reducers, parts, values)
	if len(got) != reducers || strings.Join(got, "") != strings.Join(want, "") || parts != "total" && !slices.Equal(got, want) {
		t.Error("the output differs from the model's")
	}
	return counters
}
