package hadoop_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
)

// oracle puts questions to Hadoop's own classes.
type oracle struct {
	questions [][]string
	wants     []string
}

func (o *oracle) expect(want any, question ...string) {
	o.questions, o.wants = append(o.questions, question), append(o.wants, fmt.Sprint(want))
}

func (o *oracle) check(t *testing.T) {
	t.Helper()
	testbed.NeedPrograms(t, "java")
	jars, err := exec.Command(testbed.Checkout("bench/peers/jars")).Output()
	testbed.Need(t, err == nil, "Hadoop's jars, which bench/peers/install fetches")
	var questions strings.Builder
	for _, question := range o.questions {
		for _, word := range question {
			fmt.Fprintf(&questions, "x%x ", word)
		}
		questions.WriteByte('\n')
	}
	cmd := exec.Command("java", "-cp", strings.TrimSpace(string(jars))+"/*", "testdata/Oracle.java")
	cmd.Stdin = strings.NewReader(questions.String())
	stdout, _ := testbed.Run(t, cmd)
	answers, wrong := strings.Split(stdout, "\n"), 0
	for i, want := range o.wants {
		if got, _ := hex.DecodeString(answers[i]); string(got) != want {
			t.Errorf("%.60q: Hadoop says %.200q, not %.200q", o.questions[i][:min(len(o.questions[i]), 8)], got, want)
			if wrong++; wrong == 10 {
				return
			}
		}
	}
}

func choose(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func join(r *rand.Rand, most int, separator string, piece func() string) string {
	pieces := make([]string, 1+r.IntN(most))
	for i := range pieces {
		pieces[i] = piece()
	}
	return strings.Join(pieces, separator)
}

// Ranges end at or after their start, since Hadoop compares negative lengths otherwise.
func randomOptions(r *rand.Rand) string {
	return join(r, 3, " ", func() string {
		field, flags := 1+r.IntN(3), func() string { return choose(r, "", "", "n", "r", "nr", "rn") }
		start := fmt.Sprint(choose(r, "-k", "-k "), field)
		return choose(r, "-n", "-r", "-nr", "-rn", start+flags(), start+choose(r, ".1", ".2")+flags(),
			fmt.Sprint(start, flags(), ",", field+r.IntN(2), choose(r, "", ".0", ".2", ".9"), flags()))
	})
}

func keyFields(t *testing.T, options string) hadoop.KeyFields {
	t.Helper()
	ranges, err := hadoop.ParseKeyOptions(options)
	testbed.Must(t, err)
	return hadoop.KeyFields{Separator: "\t", Ranges: ranges}
}

func TestPartitioners(t *testing.T) {
	r, o := rand.New(rand.NewPCG(1, 1)), oracle{}
	for range 4000 {
		key := join(r, 9, "", func() string {
			return choose(r, "", "\t", "\t", "a", "12", "é", "😀", "\xff", "\xe2\x82", "\xed\xa0\x80", "\xf0\x9f", "\xc0", "\x80", "\xe0")
		})
		options := choose(r, "", randomOptions(r), randomOptions(r))
		o.expect(hadoop.Text.HashPartition([]byte(key), 1009), "hash", key)
		o.expect(keyFields(t, options).Partition([]byte(key), 1009), "partition", options, key)
	}
	o.check(t)
}

func TestComparator(t *testing.T) {
	r, o := rand.New(rand.NewPCG(1, 2)), oracle{}
	for len(o.wants) < 6000 {
		options, keys, orders := randomOptions(r), [2]string{}, [2][]byte{}
		fields := keyFields(t, options)
		for i := range keys {
			keys[i] = join(r, 4, "\t", func() string {
				return choose(r, "", "a", "ab", "é", "7", "10", "-3", "-20", "2.5", "-2.25", ".5", "007", "123456789012345678901234567890", "3x", "1e5")
			})
			orders[i], _ = fields.AppendOrder(nil, []byte(keys[i]))
		}
		// Hadoop orders by a stray byte what should tie, and has no consistent order for two
		// absent ranges, or for what is no number.
		decided := false
		for _, span := range fields.Ranges {
			one := hadoop.KeyFields{Separator: "\t", Ranges: []hadoop.Range{span}}
			a, hasA := fields.Cut([]byte(keys[0]), span)
			b, hasB := fields.Cut([]byte(keys[1]), span)
			x, _ := one.AppendOrder(nil, []byte(keys[0]))
			y, _ := one.AppendOrder(nil, []byte(keys[1]))
			if decided = !bytes.Equal(x, y); decided || !hasA || !hasB || !bytes.Equal(a, b) || span.Numeric {
				break
			}
		}
		if decided {
			o.expect(bytes.Compare(orders[0], orders[1]), "compare", options, keys[0], keys[1])
		}
	}
	o.check(t)
}

func TestAggregate(t *testing.T) {
	r, o := rand.New(rand.NewPCG(1, 3)), oracle{}
	for range 2000 {
		function := choose(r, "LongValueSum", "longvaluemax", "LongValueMin", "DoubleValueSum", "StringValueMax", "StringValueMin", "UniqValueCount", "ValueHistogram")
		a, id, err := hadoop.NewAggregator(function+":id:1", math.MaxInt64)
		testbed.Must(t, err)
		question := []string{"aggregate", function + ":id:1"}
		for range 1 + r.IntN(6) {
			value := choose(r, "", "a", "b\t3", "a\t10", "\uff5e", "😀")
			if function == "DoubleValueSum" {
				value = choose(r, "0.1", "-2", "1e-4", "3e7", " 1.5 ", "0.001", "1234567.25")
			} else if strings.Contains(strings.ToLower(function), "long") {
				value = choose(r, "0", "-5", "+7", "9223372036854775807", "-9223372036854775808")
			}
			testbed.Must(t, a.Add(value))
			question = append(question, value)
		}
		o.expect(id+"\t"+a.Report(), question...)
	}
	o.check(t)
}

// Hadoop's zstd needs a native library, which its jars lack.
func TestEachReadsTheOthersSequenceFiles(t *testing.T) {
	r, o, dir := rand.New(rand.NewPCG(1, 4)), oracle{}, t.TempDir()
	values, want := make([]string, 600), ""
	for i := range values {
		values[i] = join(r, []int{3, 3, 3, 3000}[i%4]+i/599*300_000, "", func() string { return choose(r, "", "é", "word ", strconv.Itoa(r.IntN(1e9))) })
		want += fmt.Sprint(i-6, "\t", values[i], "\n")
	}
	var theirs []string
	for _, name := range []string{"deflate", "gzip", "bzip2", "snappy", "hadoop-lz4"} {
		for _, kind := range []string{"NONE", "RECORD", "BLOCK"} {
			codec, path := compression.ByName(name), filepath.Join(dir, name+kind)
			header := hadoop.SequenceHeader{Key: hadoop.Long, Value: hadoop.Text, Codec: codec, Blocks: kind == "BLOCK"}
			if kind == "NONE" {
				header.Codec = nil
			}
			var file strings.Builder
			w := hadoop.NewSequenceWriter(&file, "f", header)
			for i, value := range values {
				testbed.Must(t, w.Write(binary.BigEndian.AppendUint64(nil, uint64(i-6)), []byte(value)))
			}
			testbed.Must(t, w.Close())
			o.expect(want, "read", testbed.Write(t, dir, "ours-"+name+kind, file.String()))
			o.expect("", append([]string{"write", path, kind, compression.ClassPackage + codec.Class}, values...)...)
			theirs = append(theirs, path)
		}
	}
	o.check(t)
	files, err := input.List(".", theirs)
	testbed.Must(t, err)
	for _, f := range files {
		buffer, got := mem.NewBuffer(mem.GiB, nil), []byte(nil)
		shelf := input.NewShelf(1, mem.GiB, func(s input.Span) (input.Source, error) { return input.Open(s.File) }, nil)
		for at := int64(0); at < f.Size; at += 50_001 {
			span := input.Span{File: f, Start: at, End: min(at+50_001, f.Size)}
			testbed.Must(t, shelf.Read(input.NewReader(buffer, mem.GiB), span, 0, input.Format{Kind: input.Sequence}, func(b *input.Batch) {
				for i := range b.Records {
					got = append(append(got, b.Record(i)...), '\n')
				}
			}))
		}
		if string(got) != want {
			t.Errorf("%s differs", f.Path)
		}
	}
}
