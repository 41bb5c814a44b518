package input

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/simd"
)

const byteOrderMark = "\xef\xbb\xbf"

// MaxDelimiter is the length of the longest delimiter.
const MaxDelimiter = 1024

var lineEnds = simd.NewSet("\r\n")

// scan appends the records that end in the next stretch of Block.
func (r *Reader) scan() {
	limit := min(r.scanned+scanSize, len(r.Block))
	switch {
	case r.format.Size > 0:
		r.scanFixed(limit)
	case r.format.Delimiter != "":
		r.scanDelimited(limit)
	default:
		r.scanLines(limit)
	}
}

func (r *Reader) scanFixed(limit int) {
	for size := r.format.Size; r.start+size <= limit; r.start += size {
		r.Records = append(r.Records, Bounds{uint32(r.start), uint32(r.start + size)})
	}
	r.scanned = limit
}

func (r *Reader) scanLines(limit int) {
	block := r.Block
	if limit == len(block) && limit > r.scanned && block[limit-1] == '\r' && !r.atEnd() {
		limit-- // an LF may follow
	}
	records, start := r.Records, r.start
	for _, at := range r.positions[:lineEnds.Positions(r.positions, block[r.scanned:limit], uint32(r.scanned))] {
		end := int(at)
		if end < start {
			continue // the LF of a CRLF
		}
		records = append(records, Bounds{uint32(start), at})
		if start = end + 1; block[end] == '\r' && start < len(block) && block[start] == '\n' {
			start++
		}
	}
	r.Records, r.start, r.scanned = records, start, max(limit, start)
}

func (r *Reader) scanDelimited(limit int) {
	delimiter := mem.Bytes(r.format.Delimiter)
	for {
		i := bytes.Index(r.Block[r.scanned:limit], delimiter)
		if i < 0 {
			r.scanned = max(r.scanned, limit-len(delimiter)+1)
			return
		}
		r.Records = append(r.Records, Bounds{uint32(r.start), uint32(r.scanned + i)})
		r.start = r.scanned + i + len(delimiter)
		r.scanned = r.start
	}
}

// certainPoint finds a place before the span from which a scan meets the same
// delimiters as one from the start of the file. In a run of a delimiter that
// overlaps itself, such as two newlines, that is before the run.
func (r *Reader) certainPoint() (int64, error) {
	delimiter := mem.Bytes(r.format.Delimiter)
	size := int64(len(delimiter))
	point := max(r.span.Start-max(size, 1), 0)
	var window []byte
	windowStart := r.span.File.Size
	for size > 1 && point > 0 {
		from, to := max(point-size+1, 0), min(point+size-1, r.span.File.Size)
		if from < windowStart {
			windowStart = max(from-overRead, 0)
			window = make([]byte, to-windowStart)
			if _, err := r.source.ReadAt(window, windowStart); err != nil {
				return 0, err
			}
		}
		straddling := bytes.Index(window[from-windowStart:to-windowStart], delimiter)
		if straddling < 0 {
			break
		}
		point = from + int64(straddling)
	}
	return point, nil
}

// notText lists how files start that would give nonsense if read as text.
var notText = []struct {
	at          int
	magic, what string
}{
	{0, "\x1f\x8b", "compressed with gzip: unpack it first"},
	{4, "1AY&SY", "compressed with bzip2: unpack it first"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
	{0, "\xfd7zXZ\x00", "compressed with xz: unpack it first"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4: unpack it first"},
	{0, "PK\x03\x04", "a zip archive: unpack it first"},
	{0, "\xff\xfe", "in UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`"},
	{0, "\xfe\xff", "in UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`"},
}

// startText reads from the start of the file, past a byte order mark.
func (r *Reader) startText() error {
	r.base = 0
	if err := r.fill(); err != nil {
		return err
	}
	head := mem.String(r.Block)
	for _, kind := range notText {
		if strings.HasPrefix(head[min(kind.at, len(head)):], kind.magic) {
			return fmt.Errorf("%s is %s", r.span.File.Name(), kind.what)
		}
	}
	if strings.HasPrefix(head, byteOrderMark) {
		r.start, r.scanned = len(byteOrderMark), len(byteOrderMark)
	}
	r.foreign = int64(r.start) < r.span.Start
	return nil
}
