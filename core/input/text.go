package input

import (
	"fmt"
	"strings"

	"github.com/ringmr/ringmr/core/mem"
)

const byteOrderMark = "\xef\xbb\xbf"

// notText lists how files start that would give nonsense if read as text.
var notText = []struct {
	at          int
	magic, what string
}{
	{0, "\x1f\x8b", "compressed with gzip, so its name must end in .gz"},
	{4, "1AY&SY", "compressed with bzip2, so its name must end in .bz2"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd, so its name must end in .zst"},
	{0, "\xfd7zXZ\x00", "compressed with xz, so its name must end in .xz"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4, so its name must end in .lz4"},
	{0, "PK\x03\x04", "a zip archive or a spreadsheet: unpack it, or save it as text"},
	{257, "ustar\x00", "a tar archive: unpack it first"},
	{257, "ustar  \x00", "a tar archive: unpack it first"},
	{0, "SEQ\x06", `a SequenceFile: set format = "sequence"`},
	{0, "\xff\xfe\x00\x00", "in UTF-32: convert it to UTF-8"},
}

func isUTF16(start string) bool {
	return strings.HasPrefix(start, "\xff\xfe") && !strings.HasPrefix(start, "\xff\xfe\x00\x00") || strings.HasPrefix(start, "\xfe\xff")
}

// startText reads up to the first record. A file in UTF-16 must be opened again, as a stream.
func (r *Reader) startText() error {
	if err := r.fill(); err != nil {
		return err
	}
	start, head := mem.String(r.Block), r.Head
	for _, kind := range notText {
		if strings.HasPrefix(start[min(kind.at, len(start)):], kind.magic) {
			return fmt.Errorf("%s is %s", r.File.Name(), kind.what)
		}
	}
	if head.utf16 = r.stream == nil && isUTF16(start); head.utf16 {
		return nil
	}
	if strings.HasPrefix(start, byteOrderMark) {
		r.start, r.scanned = len(byteOrderMark), len(byteOrderMark)
	}
	switch {
	case head.Kind == Reads && strings.HasPrefix(strings.TrimSpace(start[r.start:min(len(start), overRead)]), "@"):
		head.Kind = FASTQ
	case head.Kind == Reads:
		head.Kind = FASTA
	case head.Kind.IsTable():
		if err := r.readTableHead(); err != nil {
			return err
		}
	}
	head.start = r.base + int64(r.start)
	return nil
}
