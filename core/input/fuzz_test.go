package input

import (
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/hadoop"
)

// Whatever a file holds, it gives the same records at any split size, or an error.
func FuzzSplitsAgree(f *testing.F) {
	for i, content := range []string{"a\r\nb", "k\tv\n", "abcdef", "a,b\n\"1\n\"\"\",2\n", "a\tb\n1\t2", "{}\n\n[]", "@r\nA\n+\n@\n@s\nC\n+\nI\n", ">a\nAC\n>b\n"} {
		f.Add(content, uint8(i), uint8(2))
	}
	f.Fuzz(func(t *testing.T, content string, kind, split uint8) {
		format := Format{Kind: Kinds[kind%8], Size: 3, Unchecked: true}
		whole, err := readAll(content, format, len(content)+1, 160)
		if err != nil || len(content) > 160 {
			return
		}
		if parts, err := readNamed("f", content, format, int(split%32)+1, 160, split > 127); err != nil || !slices.Equal(parts, whole) {
			t.Errorf("as %s: %q whole, and %q, %v in splits", format.Kind, whole, parts, err)
		}
		for _, record := range whole {
			if head := (Head{Kind: format.Kind}); format.Kind == FASTQ || format.Kind == FASTA {
				if _, flaw := head.Flaw([]byte(record)); flaw == nil {
					CutRead([]byte(record))
				}
			}
		}
	})
}

func FuzzSequenceFile(f *testing.F) {
	for _, header := range []hadoop.SequenceHeader{{}, {Codec: compression.ByName("snappy")}, {Codec: compression.ByName("hadoop-lz4"), Blocks: true}} {
		header.Key, header.Value = hadoop.VLong, hadoop.TypedBytes
		var file strings.Builder
		w := hadoop.NewSequenceWriter(&file, "f", header)
		_ = w.Write([]byte{5}, []byte("\x09\x0a\x00\x00\x00\x01\x01\x02\x07\x00\x00\x00\x01a\xff"))
		_ = w.Close()
		f.Add(file.String())
	}
	f.Fuzz(func(t *testing.T, content string) {
		if _, err := readAll(content, Format{Kind: Sequence}, 50, 1<<16); err != nil && !strings.HasPrefix(err.Error(), "f") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
