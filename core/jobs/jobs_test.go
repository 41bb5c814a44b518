package jobs

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

func TestSortAgreesWithGNUSort(t *testing.T) {
	testbed.NeedPrograms(t, "sort")
	r, input := rand.New(rand.NewPCG(1, 1)), ""
	numbers := []string{"", "-3", "10", "9", "2.5", "2.50", "1e3", "9007199254740993", "9007199254740992", "9223372036854775807", "9223372036854775806", "-9223372036854775807"}
	for range 300 {
		words := []string{"", "a", "ab", "B", "é"}
		input += strings.Join([]string{words[r.IntN(5)], numbers[r.IntN(len(numbers))], words[r.IntN(5)]}[:1+r.IntN(3)], ",") + "\n"
	}
	for flags, args := range map[string]map[string]string{
		"":            {},
		"-r":          {"reverse": "true"},
		"-u":          {"unique": "true"},
		"-k3,3":       {"key": "3"},
		"-k2,3 -r -u": {"key": "2-3", "reverse": "true", "unique": "true"},
		"-k2,2 -g":    {"key": "2", "numeric": "true"},
		"-k2,2 -g -r": {"key": "2", "numeric": "true", "reverse": "true"},
	} {
		args["field_separator"] = ","
		gnu := exec.Command("sort", append(strings.Fields(flags), "-s", "-t,")...)
		gnu.Stdin, gnu.Env = strings.NewReader(input), []string{"LC_ALL=C"}
		want, _ := testbed.Run(t, gnu)
		if got := mrtest.Check(t, sortLines, mrtest.Setup{Input: input, Args: args, Reducers: 4}).Text(); got != want {
			t.Errorf("sort %s: got\n%s", flags, got)
		}
	}
}

func TestInnerShufflesRefuseZeroReducers(t *testing.T) {
	_, sortErr := mrtest.Run(sortLines, mrtest.Setup{Input: "a", MapOnly: true, Args: map[string]string{"key": "1"}})
	_, grepErr := mrtest.Run(grep, mrtest.Setup{Input: "a", MapOnly: true, Args: map[string]string{"pattern": "a", "count": "true"}})
	for _, err := range []error{sortErr, grepErr} {
		if err == nil || !strings.Contains(err.Error(), "cannot do without a shuffle") {
			t.Errorf("got %v", err)
		}
	}
}

func TestGrep(t *testing.T) {
	for want, args := range map[string]map[string]string{
		"a cat\ncat cot cut cot\n": {"pattern": "cat"},
		"dog\n":                    {"pattern": "c.t", "invert": "true"},
		"2\tcat\n2\tcot\n1\tcut\n": {"pattern": "c.t", "count": "true"},
	} {
		if got := mrtest.Check(t, grep, mrtest.Setup{Input: "a cat\ndog\ncat cot cut cot\n", Args: args}).Text(); got != want {
			t.Errorf("%v: got %q", args, got)
		}
	}
}

func TestGenerateSortValidate(t *testing.T) {
	records := mrtest.Check(t, teraGen, mrtest.Setup{Args: map[string]string{"records": "1000"}, Reducers: 3}).Text()
	sorted := mrtest.Check(t, teraSort, mrtest.Setup{Input: records, Reducers: 3}).Text()
	if got := mrtest.Check(t, teraValidate, mrtest.Setup{Input: sorted}).Text(); got != fmt.Sprintf("checksum\t%x\nrecords\t1000\n", 2173251765740) {
		t.Error(got)
	}
	for _, split := range []int64{0, 500} {
		_, err := mrtest.Run(teraValidate, mrtest.Setup{Input: sorted[99_500:] + sorted[:99_500], SplitSize: split})
		if !errors.Is(err, errDisorder) || !strings.Contains(err.Error(), "input, offset 500") {
			t.Errorf("splits of %d: got %v", split, err)
		}
	}
}

func TestKmersAgreeWithKMC(t *testing.T) {
	testbed.NeedPrograms(t, "kmc", "kmc_dump")
	for _, c := range []struct{ file, format, k, least string }{
		{"reads1.fastq", "-fq", "21", "2"}, {"ls_orchid.fasta", "-fm", "32", "1"}, {"ls_orchid.fasta", "-fm", "15", "5"},
	} {
		path, dir := testbed.PublicFile(t, "real/"+c.file), t.TempDir()
		testbed.Run(t, exec.Command("kmc", "-m2", "-k"+c.k, "-ci"+c.least, "-cs1000000", c.format, path, dir+"/db", dir))
		testbed.Run(t, exec.Command("kmc_dump", dir+"/db", dir+"/dump"))
		result, err := mrtest.Run(kMers, mrtest.Setup{Input: testbed.Parts(t, path)[0], Args: map[string]string{"k": c.k, "min_count": c.least}})
		if want := slices.Sorted(strings.Lines(testbed.Parts(t, dir+"/dump")[0])); err != nil || len(want) == 0 || result.Text() != strings.Join(want, "") {
			t.Errorf("%+v: %d k-mers for %d, %v", c, result.Counters["output_records"], len(want), err)
		}
	}
}
