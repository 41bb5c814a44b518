package mr_test

import (
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

func ExampleCSV() {
	show(func(p *mr.Plan) error {
		mr.Map(mr.CSV(p), func(_ *mr.Task, row mr.Row, emit func(string, string)) error {
			emit(row.Get("code"), row.Get("name"))
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "name;code\r\n\"Birch; \"\"North\"\"\";BBX\r\n\r\nAlder;AAX"})
	// Output:
	// part-m-00000:
	// BBX Birch; "North"
	// AAX Alder
}

func ExampleJSONLines() {
	type quake struct {
		Place string
		Mag   float64
	}
	show(func(p *mr.Plan) error {
		mr.Map(mr.JSONLines[quake](p), func(_ *mr.Task, q quake, emit func(string, float64)) error {
			emit(q.Place, q.Mag)
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: `{"place": "north", "mag": 2.5}` + "\n{oops\n", MaxSkippedRecords: 1})
	// Output:
	// _skipped/stage-1-task-00000.jsonl:
	// {oops
	// part-m-00000:
	// north 2.5
}

func ExampleSequences() {
	show(func(p *mr.Plan) error {
		mr.Map(mr.Sequences(p), func(_ *mr.Task, s mr.Sequence, emit func(mr.View, mr.View)) error {
			emit(s.Name, s.Bases)
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: ">one\nAC\nGT\n\n>two\nTT\n"})
	// Output:
	// part-m-00000:
	// one ACGT
	// two TT
}

func TestSequenceFilesComeBackAsKeyValues(t *testing.T) {
	written, err := mrtest.Run(func(p *mr.Plan) error {
		pairs(p).Write(mr.Output[string, int]{Format: mr.SequenceFormat[string, int]{}})
		return nil
	}, mrtest.Setup{Input: "a -1\nb 300\n"})
	testbed.Must(t, err)
	for format, input := range map[string]string{"sequence": written.Text(), "key-value": "a\t-1\r\nb\t300"} {
		got := mrtest.Check(t, func(p *mr.Plan) error {
			mr.Map(mr.KeyValues(p), func(_ *mr.Task, pair mr.Pair[mr.View, mr.View], emit func(mr.View, mr.View)) error {
				emit(pair.Value, pair.Key)
				return nil
			}).WriteText()
			return nil
		}, mrtest.Setup{Input: input, Format: format})
		if got.Text() != "-1\ta\n300\tb\n" {
			t.Errorf("%s: got %q", format, got.Text())
		}
	}
}

func TestWholeFilesAreNotSplit(t *testing.T) {
	got := mrtest.Check(t, func(p *mr.Plan) error {
		mr.Map(mr.WholeFiles(p, "full"), sizeOf).Union(mr.Map(mr.WholeFiles(p, "empty"), sizeOf)).WriteText()
		return nil
	}, mrtest.Setup{Inputs: map[string]string{"full": strings.Repeat("\xff\xfe\n", 100_000), "empty": ""}})
	if got.Text() != "input/full\t300000\ninput/empty\t0\n" {
		t.Errorf("got %q", got.Text())
	}
}

func sizeOf(t *mr.Task, content mr.View, emit func(string, int)) error {
	emit(t.Split().Path, len(content))
	return nil
}
