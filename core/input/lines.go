package input

import (
	"bytes"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/simd"
)

// MaxDelimiter is the length of the longest delimiter.
const MaxDelimiter = 1024

var lineEnds = simd.NewSet("\r\n")

func (r *Reader) delimiter() string {
	if r.Head.Kind != Lines && r.Head.Kind != KeyValue {
		return ""
	}
	return r.format.Delimiter
}

// beforeLoneCR holds back a CR at the end of Block, as an LF may follow.
func (r *Reader) beforeLoneCR(limit int) int {
	if limit == len(r.Block) && limit > r.scanned && r.Block[limit-1] == '\r' && !r.atEnd() {
		return limit - 1
	}
	return limit
}

// afterLineEnd returns where the line after the CR, LF or CRLF at end starts.
func afterLineEnd(text []byte, end int) int {
	if text[end] == '\r' && end+1 < len(text) && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}

func (r *Reader) scanLines(limit int) {
	block, limit := r.Block, r.beforeLoneCR(limit)
	records, start := r.Records, r.start
	for _, at := range r.positions[:lineEnds.Positions(r.positions, block[r.scanned:limit], uint32(r.scanned))] {
		end := int(at)
		if end < start {
			continue // the LF of a CRLF
		}
		records = append(records, Bounds{uint32(start), at})
		start = afterLineEnd(block, end)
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
	delimiter := mem.Bytes(r.delimiter())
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
