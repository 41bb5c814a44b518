package input

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/mem"
)

type text struct{ *strings.Reader }

func (text) Close() error { return nil }

// readNamed reads content in spans of the given size, the last first if backwards.
func readNamed(name, content string, format Format, split, limit int, backwards bool) (records []string, err error) {
	noRoom := func() error { return nil }
	buffer := mem.NewBuffer(mem.MiB, mem.NewOverdraft(noRoom))
	defer buffer.Free()
	shelf := NewShelf(1, limit, func(Span) (Source, error) { return text{strings.NewReader(content)}, nil }, noRoom)
	defer shelf.Close()
	r, file := NewReader(buffer, limit), File{Path: name, Size: int64(len(content))}
	bySpan := make([][]string, (len(content)+split-1)/split)
	for i := range bySpan {
		if backwards {
			i = len(bySpan) - 1 - i
		}
		span := Span{file, int64(i * split), int64(min((i+1)*split, len(content)))}
		err = cmp.Or(err, shelf.Read(r, span, uint32(i), format, func(b *Batch) {
			for b.Current = range b.Records {
				record := b.Record(b.Current)
				if _, flaw := b.Head.Flaw(record); flaw != nil && !format.Unchecked {
					err = cmp.Or(err, fmt.Errorf("%s: %w", b.Position(), flaw))
				}
				bySpan[i] = append(bySpan[i], string(record))
			}
		}))
	}
	return slices.Concat(bySpan...), err
}

func readAll(content string, format Format, split, limit int) ([]string, error) {
	return readNamed("f", content, format, split, limit, false)
}

func splitWhole(content, delimiter string) []string {
	if content = strings.TrimPrefix(content, byteOrderMark); delimiter == "" {
		content, delimiter = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(content), "\n"
	}
	records := strings.Split(content, delimiter)
	if last := len(records) - 1; records[last] == "" {
		return records[:last]
	}
	return records
}

func randomText(r *rand.Rand, pieces []string, n int) string {
	var text strings.Builder
	if r.IntN(3) == 0 {
		text.WriteString(byteOrderMark)
	}
	for range n {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

var delimiters = []string{"", "a", "\n\n", "\r\n", "aba", "aab", "aaa"}

func TestEachRecordOnceWhereverSplitsFall(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 700 {
		delimiter, content := delimiters[round%len(delimiters)], randomText(r, []string{"a", "a", "b", "\n", "\r", "\r\n"}, r.IntN(16))
		for split := 1; split <= len(content); split++ {
			if got, err := readAll(content, Format{Delimiter: delimiter}, split, 100); err != nil || !slices.Equal(got, splitWhole(content, delimiter)) {
				t.Fatalf("%q by %q in splits of %d: got %q, %v", content, delimiter, split, got, err)
			}
		}
	}
}

func TestRecordsAcrossBuffers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "ab", "\n", "\r", "\r\n", strings.Repeat("\r\n", 9000), strings.Repeat("a", 20_001), strings.Repeat("x", 3*readSize)}
	for round := range 28 {
		delimiter, content, split := delimiters[round%len(delimiters)], randomText(r, pieces, 30), 5000+r.IntN(500_000)
		if got, err := readAll(content, Format{Delimiter: delimiter}, split, mem.GiB); err != nil || !slices.Equal(got, splitWhole(content, delimiter)) {
			t.Fatalf("round %d: got %d records, %v", round, len(got), err)
		}
	}
}

func TestFixedRecords(t *testing.T) {
	for split := 1; split <= 12; split++ {
		if got, err := readAll("ab\ncd\r\nefghi", Format{Kind: Fixed, Size: 3}, split, 100); err != nil || !slices.Equal(got, []string{"ab\n", "cd\r", "\nef", "ghi"}) {
			t.Errorf("splits of %d: got %q, %v", split, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"\x1f\x8b\x08rest":                      "f is compressed with gzip",
		"PK\x03\x04":                            "f is a zip archive",
		"ok\n" + strings.Repeat("x", 1_000_000): "f, offset 3: a record is larger than 488 KiB",
	} {
		if _, err := readAll(content, Format{}, len(content), 500_000); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
