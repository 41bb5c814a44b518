package examples

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

// example gives settings for a large input, and the answer as it computes that itself.
type example func(t *testing.T, dir string) (settings []string, lines []string)

// tolerance is the relative error allowed to sums of floats, whose order varies.
const tolerance = 1e-9

func TestExamples(t *testing.T) {
	for name, c := range map[string]struct {
		example
		tolerance float64
	}{
		"wordcount": {example: wordCount}, "sessions": {example: sessions}, "index": {example: index},
		"airports": {example: airports}, "pi": {example: pi}, "pagerank": {pageRank, tolerance}, "kmeans": {kMeans, tolerance},
	} {
		binary, dir := testbed.Build(t, "examples/"+name), t.TempDir()
		out := filepath.Join(dir, "out")
		job := []string{name + "/job.toml", "--overwrite", "--set=output=" + out}
		var one []string
		t.Run(name, func(t *testing.T) {
			if testbed.Run(t, exec.Command(binary, job...)); testbed.Parts(t, out)[0] == "" {
				t.Error("the sample gave no output")
			}
			settings, want := c.example(t, dir)
			for _, setting := range append(settings, "reducers=3") {
				job = append(job, "--set="+setting)
			}
			testbed.Run(t, exec.Command(binary, job...))
			one = testbed.Parts(t, out)
			got := strings.Split(strings.TrimSuffix(strings.Join(one, ""), "\n"), "\n")
			slices.Sort(got)
			slices.Sort(want)
			mustBeNear(t, got, want, c.tolerance)
			testbed.Run(t, exec.Command(binary, append(job, "--set=memory=64MiB")...))
			mustBeNear(t, testbed.Parts(t, out), one, c.tolerance)
		})
		if one == nil {
			continue
		}
		t.Run(name+" on three hosts", func(t *testing.T) {
			cluster := testbed.Write(t, dir, "cluster.toml", "memory = '64MiB'\n[[host]]\nname = 'n[1-3]'")
			testbed.Run(t, testbed.Up(t, 3).On("head", append([]string{binary, cluster}, job...)...))
			mustBeNear(t, testbed.Parts(t, out), one, c.tolerance)
		})
	}
}

func mustBeNear(t *testing.T, got, want []string, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d, want %d", len(got), len(want))
	}
	for i := range got {
		if !mrtest.Near(got[i], want[i], tolerance) {
			t.Fatalf("got %.200q, want %.200q", got[i], want[i])
		}
	}
}

func TestBroadcastJoinOfAirports(t *testing.T) {
	settings, want := airports(t, "")
	out := filepath.Join(t.TempDir(), "out")
	testbed.Run(t, exec.Command(testbed.Build(t, "examples/airports"), "airports/job.toml",
		"--set=output="+out, "--set=args.broadcast=true", "--set="+settings[0], "--set="+settings[1]))
	got := testbed.Parts(t, out)[0]
	if !strings.HasPrefix(got, "CA\t824597\nTX\t747650\n") || strings.Count(got, "\n") != 52 || len(want) != 52 {
		t.Errorf("got %q", got)
	}
}
