package input_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
)

// read returns the records of a public file, which must be the same at many split sizes.
func read(t *testing.T, name string, format input.Format) (records []string, head *input.Head, err error) {
	t.Helper()
	files, err := input.List(".", []string{testbed.PublicFile(t, name)})
	testbed.Must(t, err)
	file, noRoom := files[0], func() error { return nil }
	for i, split := range []int64{file.Size, file.Size/2 + 1, file.Size/97 + 1, 136494, 136498, 136504, 136505, 136508, max(100, file.Size/1000)} {
		buffer := mem.NewBuffer(mem.MiB, mem.NewOverdraft(noRoom))
		shelf := input.NewShelf(1, mem.GiB, func(s input.Span) (input.Source, error) { return input.Open(s.File) }, noRoom)
		r := input.NewReader(buffer, mem.GiB)
		var got []string
		for at := int64(0); at < file.Size && err == nil; at += split {
			err = shelf.Read(r, input.Span{File: file, Start: at, End: min(at+split, file.Size)}, 0, format, func(b *input.Batch) {
				for i := range b.Records {
					_, flaw := b.Head.Flaw(b.Record(i))
					testbed.Must(t, flaw)
					got, head = append(got, string(b.Record(i))), b.Head
				}
			})
		}
		shelf.Close()
		if buffer.Free(); i > 0 && !slices.Equal(got, records) {
			t.Errorf("%s differs in splits of %d", name, split)
		}
		records = got
	}
	return records, head, err
}

func TestHadoopsFilesGiveTheAnswersInTheirReadme(t *testing.T) {
	readme, err := os.ReadFile(testbed.PublicFile(t, "hadoop/README.md"))
	testbed.Must(t, err)
	rows := regexp.MustCompile("(?m)^\\| `(.+?)` \\| (.+?) \\| (.+?) \\| (.+?) \\|").FindAllStringSubmatch(string(readme), -1)
	if len(rows) != 13 {
		t.Fatalf("found %d files", len(rows))
	}
	for _, row := range rows {
		var format input.Format
		if row[2] != "line" {
			format.Delimiter, _ = strconv.Unquote(strings.ReplaceAll(row[2], "`", `"`))
		}
		records, _, err := read(t, "hadoop/"+row[1], format)
		got := fmt.Sprintf("%d `%x`", len(records), sha256.Sum256([]byte(strings.Join(records, "\n"))))
		if err != nil && strings.Contains(err.Error(), row[1]) {
			got = "must be an error none"
		}
		if got != row[3]+" "+row[4] {
			t.Errorf("%s: got %s, %v", row[1], got, err)
		}
	}
}

func TestCSVSpectrum(t *testing.T) {
	for name := range strings.FieldsSeq("comma_in_quotes empty empty_crlf escaped_quotes json newlines newlines_crlf quotes_and_newlines simple simple_crlf utf8") {
		rows, head, err := read(t, "csv-spectrum/csvs/"+name+".csv", input.Format{}.BySuffix())
		text, readErr := os.ReadFile(testbed.PublicFile(t, "csv-spectrum/json/"+name+".json"))
		var want []map[string]string
		testbed.Must(t, errors.Join(err, readErr, json.Unmarshal(text, &want)))
		if !slices.EqualFunc(rows, want, func(row string, want map[string]string) bool {
			fields, _ := head.AppendFields(nil, row)
			return len(fields) == len(want) && slices.EqualFunc(fields, head.Columns, func(field, column string) bool { return want[column] == field })
		}) {
			t.Errorf("%s: got %q", name, rows)
		}
	}
	// Its expected answer is wrong upstream, but its bare quotes must pass.
	if rows, _, err := read(t, "csv-spectrum/csvs/location_coordinates.csv", input.Format{}.BySuffix()); len(rows) != 1 {
		t.Errorf("got %q, %v", rows, err)
	}
}

func TestRealFiles(t *testing.T) {
	for name, want := range map[string]struct {
		records int
		mark    string
		marked  int
	}{
		"tinyshakespeare.txt": {40_000, "^$", 7223}, "apache_logs.gz": {10_000, `^66\.249\.73\.135 `, 482},
		"airports.csv": {3376, `"`, 10}, "flights-airport.csv": {5366, `^\w+,\w+,\d+$`, 5366},
		"reads1.fastq": {1000, `^@SRR`, 1000}, "ls_orchid.fasta": {94, `^>.*\n[ACGTN\n]+$`, 94},
		"earthquakes.jsonl": {1707, `"felt":null`, 1580}, "nginxplus_status.jsonl.gz": {500, `"timestamp"`, 500},
	} {
		records, _, err := read(t, "real/"+name, input.Format{}.BySuffix())
		all, mark := len(records), regexp.MustCompile(want.mark)
		if marked := len(slices.DeleteFunc(records, func(r string) bool { return !mark.MatchString(r) })); err != nil || all != want.records || marked != want.marked {
			t.Errorf("%s: %d records, %d marked, %v", name, all, marked, err)
		}
	}
}
