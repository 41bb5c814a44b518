package input

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/mem"
)

// A table's separator is told from its first rows: this many, or two if they are long.
const (
	sampleRows  = 20
	sampleBytes = 256 * mem.KiB
)

// readTableHead finds a table's separator and header, and moves past that.
func (r *Reader) readTableHead() error {
	rows, afterFirst, err := r.firstRows()
	head := r.Head
	if err != nil || len(rows) == 0 {
		head.Separator = cmp.Or(r.format.Separator, ',')
		return err
	}
	if head.Separator, err = chooseSeparator(head.Kind, r.format.Separator, rows); err == nil {
		err = head.takeFirstRow(rows, r.format.Header)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.File.Name(), err)
	}
	if r.quoting.separator = head.Separator; head.Columns != nil {
		r.start += afterFirst
		r.scanned = r.start
	}
	return nil
}

// firstRows returns some rows that are not blank, and where the second row starts.
func (r *Reader) firstRows() (rows [][]byte, afterFirst int, err error) {
	for {
		text, separator := r.Block[r.start:], r.format.Separator
		if rows = nil; r.atEnd() {
			text = append(text[:len(text):len(text)], '\n')
		}
		for row := range (quoting{separator: separator}).rows(text) {
			if len(bytes.Trim(text[row[0]:row[1]], " "+separatorCandidates)) == 0 {
				continue
			}
			if rows = append(rows, text[row[0]:row[1]]); len(rows) == 1 {
				afterFirst = min(row[2], len(r.Block)-r.start)
			} else if len(rows) == sampleRows || row[2] > sampleBytes {
				return rows, afterFirst, nil
			}
		}
		if r.atEnd() {
			if len(rows) == 0 && bytes.IndexByte(text, '"') >= 0 {
				err = fmt.Errorf("%s: %w", r.File.Name(), errOpenQuote)
			}
			return rows, afterFirst, err
		}
		for goal := 2 * len(text); len(r.Block)-r.start < max(goal, 1) && !r.atEnd(); {
			if err := r.fill(); err != nil {
				return nil, 0, err
			}
		}
	}
}

func width(row []byte, separator byte) int {
	n, err := eachField(row, separator, nil)
	if err != nil {
		return 0
	}
	return n
}

// chooseSeparator takes the one that gives the most rows the same width as the row before.
func chooseSeparator(kind Kind, given byte, rows [][]byte) (byte, error) {
	if given != 0 {
		return given, nil
	} else if kind == TSV {
		return '\t', nil
	}
	best, most := []byte{','}, 0
	for _, separator := range []byte(separatorCandidates) {
		score, previous := 0, 0
		for i, row := range rows {
			n := width(row, separator)
			if n > 1 && (i == 0 || n == previous) {
				score++
			}
			previous = n
		}
		if score > most {
			best, most = []byte{separator}, score
		} else if score == most && score > 0 {
			best = append(best, separator)
		}
	}
	if len(best) > 1 {
		return 0, fmt.Errorf("both %q and %q could divide its columns: set `column_separator`", best[0], best[1])
	}
	return best[0], nil
}

func (h *Head) takeFirstRow(rows [][]byte, header string) error {
	first := string(rows[0])
	fields, err := h.AppendFields(nil, first)
	if h.Width = len(fields); err != nil {
		return fmt.Errorf("in its first row, %w", err)
	}
	alone := !slices.ContainsFunc(fields[1:], func(f string) bool { return f != "" })
	switch {
	case alone && len(rows) > 1 && width(rows[len(rows)-1], h.Separator) > 1 && (h.Width == 1 || header == ""):
		return fmt.Errorf("its first line, %.80q, looks like a title: remove it, or set `column_separator` if %q does not divide its columns", first, h.Separator)
	case header == HeaderNone:
		return nil
	case header == "" && h.looksLikeData(fields, rows[1:]):
		return fmt.Errorf(`its first row, %.80q, looks like data: set header = "none" if it is data, or header = "send" if it names the columns`, first)
	}
	h.Header, h.Columns = first, fields
	return nil
}

var numberOrDate = lazy.Regexp(`^\s*[-+]?[.,]?\d[-+\d.,:/eETZ ]*$`)

// looksLikeData reports a field that is a number or a date, or that comes again in its column.
func (h *Head) looksLikeData(first []string, rest [][]byte) bool {
	for _, row := range rest {
		fields, _ := h.AppendFields(nil, string(row))
		for i := range min(len(fields), len(first)) {
			if fields[i] == first[i] && first[i] != "" {
				return true
			}
		}
	}
	return slices.ContainsFunc(first, numberOrDate().MatchString)
}
