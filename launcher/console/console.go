// Package console talks to the user on stderr.
package console

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"
)

// Console is safe for concurrent use. It escapes all that it prints.
type Console struct {
	file  *os.File
	quiet bool

	mu       sync.Mutex
	bars     *bars // nil unless they are showing
	lastLine time.Time
}

// New returns a console that writes to file. If quiet, it shows warnings alone.
func New(file *os.File, quiet bool) *Console {
	return &Console{file: file, quiet: quiet, lastLine: time.Now()}
}

// Warn prints an error, or something that the user must know.
func (c *Console) Warn(format string, args ...any) {
	c.print("mrlaunch: " + strings.ReplaceAll(Escape(fmt.Sprintf(format, args...)), "\n", "\n    ") + "\n")
}

// Note prints a line unless the console is quiet.
func (c *Console) Note(format string, args ...any) {
	if !c.quiet {
		c.print(Escape(fmt.Sprintf(format, args...)) + "\n")
	}
}

func (c *Console) print(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var out io.Writer = c.file
	if c.bars != nil {
		out = c.bars // which prints above them
	}
	_, _ = io.WriteString(out, text) // there is nowhere else to complain
}

// Escape spells out what a terminal would obey, other than tabs and newlines.
func Escape(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// Escaping writes through Escape.
type Escaping struct{ To io.Writer }

func (e Escaping) Write(text []byte) (int, error) {
	_, err := io.WriteString(e.To, Escape(string(text)))
	return len(text), err
}

// Table prints rows in columns.
func Table(out io.Writer, rows [][]string) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(Escape(cell)), " ")
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t")) // there is nowhere to complain
	}
	_ = w.Flush()
}
