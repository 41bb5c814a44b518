package input

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/simd"
)

// quoting follows the quotes of a table. One opens a field only at its start.
type quoting struct {
	// separator is zero while it is not known, and any of the candidates counts.
	separator byte
	inside    bool
	// closed is just past the last closing quote, counted from the row's start.
	closed int
}

const separatorCandidates = ",;\t|"

var rowMarks = simd.NewSet("\r\n\"")

// endsRow takes the quote or line end at row[at].
func (q *quoting) endsRow(row []byte, at int) bool {
	switch {
	case row[at] != '"':
		if !q.inside {
			q.closed = 0
		}
		return !q.inside
	case q.inside:
		q.inside, q.closed = false, at+1
	default:
		q.inside = at == q.closed || at == 0 || row[at-1] == q.separator || q.separator == 0 && strings.IndexByte(separatorCandidates, row[at-1]) >= 0
	}
	return false
}

func (r *Reader) scanRows(limit int) {
	block, limit := r.Block, r.beforeLoneCR(limit)
	for _, at := range r.positions[:rowMarks.Positions(r.positions, block[r.scanned:limit], uint32(r.scanned))] {
		if end := int(at); end >= r.start && r.quoting.endsRow(block[r.start:], end-r.start) {
			r.Records, r.start = append(r.Records, Bounds{uint32(r.start), at}), afterLineEnd(block, end)
		}
	}
	r.scanned = max(limit, r.start)
}

// rows yields where each whole row of text starts and ends, and where the next starts.
func (q quoting) rows(text []byte) iter.Seq[[3]int] {
	return func(yield func([3]int) bool) {
		for start, at := 0, 0; at < len(text); at++ {
			// A CR at the end may be half of a CRLF.
			if rowMarks.Has(text[at]) && (at+1 < len(text) || text[at] != '\r') && q.endsRow(text[start:], at-start) {
				next := afterLineEnd(text, at)
				if !yield([3]int{start, at, next}) {
					return
				}
				start, at = next, next-1
			}
		}
	}
}

// certainRow finds where a row starts in a window from the middle of a table. After a
// line's end, a reader is at a row's start or within quotes; where both readings
// agree, the start is certain. They never do if the window has no quotes.
func certainRow(window []byte, separator byte) (at int, found bool) {
	skip := bytes.IndexByte(window, '\n') + 1
	if window = window[skip:]; skip == 0 || bytes.IndexByte(window, '"') < 0 {
		return 0, false
	}
	starts := map[int]bool{}
	for row := range (quoting{separator: separator, inside: true}).rows(window) {
		starts[row[2]] = true
	}
	for row := range (quoting{separator: separator}).rows(window) {
		if starts[row[2]] {
			return skip + row[2], true
		}
	}
	return 0, false
}

var (
	errOpenQuote  = errors.New("a quote is never closed")
	errAfterQuote = errors.New(`text follows a closing quote (a quote within quotes is written twice; if quotes are plain text here, set format = "lines")`)
)

// eachField counts a row's fields, and calls do, if set, with each. One that was
// quoted comes without its outer quotes.
func eachField(row []byte, separator byte, do func(start, end int, quoted bool)) (count int, err error) {
	if do == nil && bytes.IndexByte(row, '"') < 0 {
		return bytes.Count(row, []byte{separator}) + 1, nil
	}
	for at := 0; at <= len(row); count++ {
		start, quoted := at, at < len(row) && row[at] == '"'
		if !quoted {
			for at < len(row) && row[at] != separator {
				at++
			}
		}
		for quoted && at < len(row) && row[at] == '"' {
			n := bytes.IndexByte(row[at+1:], '"')
			if n < 0 {
				return count, errOpenQuote
			}
			at += n + 2
		}
		switch {
		case at < len(row) && row[at] != separator:
			return count, errAfterQuote
		case do != nil && quoted:
			do(start+1, at-1, true)
		case do != nil:
			do(start, at, false)
		}
		at++
	}
	return count, nil
}

// AppendFields appends the fields of a row.
func (h *Head) AppendFields(fields []string, row string) ([]string, error) {
	_, err := eachField(mem.Bytes(row), h.Separator, func(start, end int, quoted bool) {
		if fields = append(fields, row[start:end]); quoted {
			fields[len(fields)-1] = strings.ReplaceAll(row[start:end], `""`, `"`)
		}
	})
	return fields, err
}

// CheckWidth refuses a row with another number of fields than the first.
func (h *Head) CheckWidth(width int) error {
	if width == h.Width {
		return nil
	}
	return fmt.Errorf("the row has %d fields, divided by %q, but the file's first has %d", width, h.Separator, h.Width)
}
