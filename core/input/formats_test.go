package input

import (
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/mem"
)

// everySplit wants the same records however content is cut, as it stands and in other encodings.
func everySplit(t *testing.T, content string, format Format, want []string) {
	t.Helper()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	for _, saved := range [][2]string{{"f", content}, {"f", byteOrderMark + content}, {"f", utf16}, {"f.gz", gzipped(content)}} {
		for split := 1; split <= len(saved[1]); split++ {
			if saved[1] != content && split > 4 {
				split += 7
			}
			// The small limit makes a table's window small too.
			got, err := readNamed(saved[0], saved[1], format, split, 160, split%2 == 0)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("%q in splits of %d: got %q, %v; want %q", saved[1], split, got, err, want)
			}
		}
	}
}

func gzipped(content string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return packed.String()
}

func choose(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func TestEveryFormatAtEverySplit(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 3))
	for round := range 90 {
		eol, kind, separator := choose(r, "\n", "\r\n", "\r"), []Kind{CSV, TSV, JSONLines, FASTQ, FASTA, KeyValue}[round%6], choose(r, ",", ";")
		if kind == TSV {
			separator = "\t"
		}
		field := func() string {
			return choose(r, "a", `5"`, `"x"`, `""`, `""""`, `"`+eol+`"`, `"a`+separator+`""`+eol+`b`+separator+`c"`, `"`+separator+`"`, `"`+eol+`""`+eol+`"`)
		}
		var content string
		var want []string
		if kind.IsTable() {
			content = choose(r, "", eol) + "name" + separator + `"b` + eol + `"` + eol
		}
		for range r.IntN(8) {
			record, after := "", eol+choose(r, "", "", eol)
			switch kind {
			case CSV, TSV:
				record, after = field()+separator+field(), after+choose(r, "", "", separator+eol)
			case JSONLines:
				record = choose(r, `{"a":"\n"}`, "1", `[ ]`)
			case KeyValue:
				record, after = choose(r, "", "k\tv", "k"), eol
			case FASTQ:
				quality := choose(r, "@@", "+I", "@", "")
				record, after = "@r"+eol+"AC"[:len(quality)]+eol+choose(r, "+", "+r")+eol+quality+after, ""
			case FASTA:
				record, after = ">a>b"+choose(r, "", eol+"AC", eol+"AC"+eol+eol+"G>")+after, ""
			}
			content, want = content+record+after, append(want, record)
		}
		everySplit(t, content, Format{Kind: kind}, want)
	}
}

func TestLargeStreamsPassOneCursorAlong(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	var want []string
	for range 60_000 {
		want = append(want, strconv.FormatUint(r.Uint64(), 36))
	}
	want[30_000] = strings.Repeat("giant", 500_000)
	packed := gzipped(strings.Join(want, "\n"))
	for _, split := range []int{9_000, 100_000} {
		for _, backwards := range []bool{false, true} {
			if got, err := readNamed("f.gz", packed, Format{}, split, mem.GiB, backwards && split > 9_000); err != nil || !slices.Equal(got, want) {
				t.Errorf("splits of %d: %d records, %v", split, len(got), err)
			}
		}
	}
}

func TestSequenceFilesAtEverySplit(t *testing.T) {
	for _, header := range []hadoop.SequenceHeader{{}, {Codec: compression.ByName("deflate")}, {Codec: compression.ByName("snappy"), Blocks: true}} {
		header.Key, header.Value = hadoop.Int, hadoop.Text
		var file strings.Builder
		var want []string
		w := hadoop.NewSequenceWriter(&file, "f", header)
		for i := range 6 {
			must(t, w.Write([]byte{0xff, 0xff, 0xff, byte(255 - i)}, []byte("v")))
			if want = append(want, fmt.Sprint(-1-i, "\tv")); i%2 == 1 {
				must(t, w.Close()) // which ends a block
			}
		}
		for split := 1; split <= file.Len(); split++ {
			if got, err := readNamed("f", file.String(), Format{Kind: Sequence}, split, 1000, false); err != nil || !slices.Equal(got, want) {
				t.Fatalf("splits of %d: got %q, %v", split, got, err)
			}
		}
		if _, err := readAll(file.String()[:file.Len()-1], Format{Kind: Sequence}, 1000, 1000); err == nil {
			t.Error("a truncated file passed")
		}
	}
}

func TestFlawsAndDoubtsAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"f.csv", "a,b\n1,2\n3\n", "f.csv, offset 8: the row has 1 fields, divided by ',', but the file's first has 2"},
		{"f.csv", "a,b\n1,\"2\n", "offset 4: a quote is never closed"},
		{"f.csv", "a,b\n1,\"2\"x\n", "text follows a closing quote"},
		{"f.csv", "Results\n\na;b\n1;2\n", `"Results", looks like a title`},
		{"f.csv", "Results,,\na,b,c\n", "looks like a title"},
		{"f.csv", "a,b;c\n1,2;3\n", "could divide its columns"},
		{"f.tsv", "u\t1700000000\nv\t5\n", `set header = "none" if it is data`},
		{"f.csv", "2024-01-01,foo\n", "looks like data"},
		{"f.tsv", "g1\tx\ng2\tx\n", "looks like data"},
		{"f.jsonl", "{}\n{\n", "offset 3: the line is not one JSON value"},
		{"f.fq", "@r\nAC\n+\nI\n", "2 bases but 1 qualities"},
		{"f.fq", "@r\nA\n+\nI\n@s\nA\n", "want a FASTQ record of four lines"},
		{"f.fa", "ACGT\n>a\n", "a FASTA record starts with >"},
		{"f.gz", "plain text, as it happens", "f.gz: it is damaged, or is not gzip"},
		{"f.gz", gzipped("text")[:20], "f.gz: it is cut short"},
	} {
		if _, err := readNamed(c[0], c[1], Format{}.BySuffix(), 100, 1000, false); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
