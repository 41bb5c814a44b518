package launcher_test

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/launcher/config"
)

// keyed writes lines of which so many in ten have the key hot.
func keyed(t *testing.T, dir, hot string, inTen int) (path string, lines []string) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 100_000 {
		key := fmt.Sprint("k", random.IntN(5000))
		if random.IntN(10) < inTen {
			key = hot
		}
		lines = append(lines, fmt.Sprint(key, "\t", i, "\n"))
	}
	return testbed.Write(t, dir, "in", strings.Join(lines, "")), lines
}

func TestSkewIsNamed(t *testing.T) {
	for _, job := range []string{"job=sessionize", "reducer=cat"} {
		for _, inTen := range []int{4, 0} {
			dir := t.TempDir()
			in, _ := keyed(t, dir, "hot", inTen)
			_, stderr := testbed.Run(t, exec.Command("mrlaunch", os.DevNull, "--set="+job, "--set=reducers=8", "--set=input="+in, "--set=output="+dir+"/out"))
			last := slices.Collect(strings.Lines(stderr))[strings.Count(stderr, "\n")-1]
			want := fmt.Sprintf(`^skew: partition %d .* key "hot" has (39|40|41)%%`, bucket.HashPartition([]byte("hot"), 8))
			if inTen == 0 {
				want = "^  wrote"
			}
			if !regexp.MustCompile(want).MatchString(last) {
				t.Errorf("%s: %s", job, stderr)
			}
		}
	}
}

func TestSortSplitsEqualKeysInOrder(t *testing.T) {
	for _, hot := range []string{"k25", "", "zz"} {
		dir := t.TempDir()
		in, lines := keyed(t, dir, hot, 6)
		sort := func(settings ...string) []string {
			testbed.Run(t, exec.Command("mrlaunch", append(settings, os.DevNull, "--overwrite", "--set=job=sort", "--set=args.key=1", "--set=reducers=6", "--set=split_size=20KB", "--set=input="+in, "--set=output="+dir+"/out")...))
			return testbed.Parts(t, dir+"/out")
		}
		key := func(line string) string { return line[:strings.IndexByte(line, '\t')] }
		slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(key(a), key(b)) })
		parts, want := sort(), strings.Join(lines, "")
		if largest := len(slices.MaxFunc(parts, func(a, b string) int { return len(a) - len(b) })); strings.Join(parts, "") != want || largest > len(want)/3 {
			t.Errorf("with %q hot, the order is wrong or a part has %d of %d bytes", hot, largest, len(want))
		}
		// A reducer still sees each key once.
		if strings.Join(sort("--set=args.unique=true"), "") != strings.Join(slices.CompactFunc(lines, func(a, b string) bool { return key(a) == key(b) }), "") {
			t.Errorf("with %q hot, the unique lines are wrong", hot)
		}
	}
}

// The first spans are shorter than a block, and the cuts are made from them.
func TestSortOfLargeBlocksFillsEveryPart(t *testing.T) {
	dir := t.TempDir()
	var packed strings.Builder
	packer := lz4.NewWriter(&packed)
	plain := bufio.NewWriter(packer)
	testbed.Must(t, errors.Join(data.Lines(100)(plain, 3e6), plain.Flush(), packer.Close()))
	testbed.Run(t, exec.Command("mrlaunch", os.DevNull, "--set=job=sort", "--set=reducers=3", "--set=split_size=100KB", "--set=cpus=2",
		"--set=input="+testbed.Write(t, dir, "in.lz4", packed.String()), "--set=output="+dir+"/out"))
	for i, part := range testbed.Parts(t, dir+"/out") {
		if len(part) < 5e5 {
			t.Errorf("part %d has %d bytes", i, len(part))
		}
	}
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	pages, _ := filepath.Glob(testbed.Checkout("docs/*.md"))
	var manual string
	for _, page := range pages {
		text, err := os.ReadFile(page)
		testbed.Must(t, err)
		manual += string(text)
	}
	help, _ := testbed.Run(t, exec.Command("mrlaunch", "--help"))
	commands := regexp.MustCompile(`(?m)^  ([a-z]+).*\n    [A-Z]`).FindAllStringSubmatch(help, -1)
	if len(commands) < 18 {
		t.Fatal(help)
	}
	for _, command := range commands {
		own, _ := testbed.Run(t, exec.Command("mrlaunch", command[1], "--help"))
		if !strings.Contains(own, "  mrlaunch ") || command[1] != "run" && !strings.Contains(manual, "mrlaunch "+command[1]) {
			t.Errorf("%s has no example, or is not in the manual", command[1])
		}
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(own, -1) {
			if !strings.Contains(manual, flag[1]) {
				t.Errorf("%s %s is not in the manual", command[1], flag[1])
			}
		}
	}
	// Each block of TOML is a job's keys or a cluster's.
	for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		path := testbed.Write(t, t.TempDir(), "some.toml", block[1])
		_, clusterErr := config.LoadCluster(path, nil)
		_, _, jobErr := config.Load("", path, []string{"output=out"})
		if bad, _ := errors.AsType[*config.Error](jobErr); clusterErr != nil && jobErr != nil && bad.Key != "files" {
			t.Errorf("%s: %v; %v", block[1], clusterErr, jobErr)
		}
	}
}

// TestTheManualsCommandsRun runs the lines of each page that start with mrlaunch, in their order.
func TestTheManualsCommandsRun(t *testing.T) {
	const job = "input = 'logs'\noutput = 'out/words'\nsplit_size = 4\nreducer = 'cat'\nmapper = 'test -e $MENDED && cat'\n"
	for _, page := range []string{"failures", "hadoop", "schedulers", "standing", "watching"} {
		t.Run(page, func(t *testing.T) {
			dir := t.TempDir()
			for name, text := range map[string]string{"cluster.toml": "", "job.toml": job, "step1.toml": job, "logs": strings.Repeat("one\n", 20)} {
				testbed.Write(t, dir, name, text)
			}
			for _, script := range []string{"map.py", "reduce.py"} {
				testbed.Must(t, os.Chmod(testbed.Write(t, dir, script, "#!/bin/sh\ncat\n"), 0o700))
			}
			shell := func(line string) *exec.Cmd {
				cmd := exec.Command("sh", "-c", line)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "MENDED="+dir+"/mended")
				return cmd
			}
			t.Cleanup(func() { _ = shell("mrlaunch down cluster.toml").Run() })
			if page == "watching" && shell("mrlaunch job.toml").Run() == nil {
				t.Fatal("the run to look into has not failed")
			}
			testbed.Write(t, dir, "mended", "")
			text, err := os.ReadFile(testbed.Checkout("docs/" + page + ".md"))
			testbed.Must(t, err)
			lines := regexp.MustCompile(`(?m)^mrlaunch .*`).FindAllString(string(text), -1)
			if len(lines) == 0 {
				t.Fatal("no commands")
			}
			for _, line := range lines {
				testbed.Run(t, shell(line))
			}
		})
	}
}

func TestAdvisedMemoryAvoidsSpilling(t *testing.T) {
	dir := t.TempDir()
	testbed.Must(t, data.WriteFile(dir+"/in", data.Records, 40e6))
	sort := func(memory string, more ...string) *exec.Cmd {
		return exec.Command("mrlaunch", append(more, os.DevNull, "--overwrite", "--set=job=terasort", "--set=cpus=1", "--set=memory="+memory, "--set=input="+dir+"/in", "--set=output="+dir+"/out")...)
	}
	planned, _ := testbed.Run(t, sort("64MiB", "--dry-run"))
	_, found := testbed.Run(t, sort("64MiB"))
	for _, text := range []string{planned, found} {
		advice := regexp.MustCompile(`memory = "(\w+)"`).FindStringSubmatch(text)
		if advice == nil || testbed.Counters(t, sort(advice[1]))["spills"] > 0 {
			t.Errorf("bad advice in %s", text)
		}
	}
}
