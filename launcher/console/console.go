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

	"golang.org/x/term"
)

// How often progress is shown on a terminal, and in a log file.
const (
	terminalPeriod = 500 * time.Millisecond
	filePeriod     = 30 * time.Second
)

const eraseLine = "\r\x1b[K"

// Console is safe for concurrent use. It escapes all that it prints.
type Console struct {
	file  *os.File
	quiet bool

	mu        sync.Mutex
	lastShown time.Time
	erase     string
}

// New returns a console that writes to file. If quiet, it shows warnings alone.
func New(file *os.File, quiet bool) *Console {
	return &Console{file: file, quiet: quiet, lastShown: time.Now()}
}

// Warn prints an error, or something that the user must know.
func (c *Console) Warn(format string, args ...any) {
	c.print("mrlaunch: "+strings.ReplaceAll(Escape(fmt.Sprintf(format, args...)), "\n", "\n    ")+"\n", "")
}

// Note prints a line unless the console is quiet.
func (c *Console) Note(format string, args ...any) {
	if !c.quiet {
		c.print(Escape(fmt.Sprintf(format, args...))+"\n", "")
	}
}

// Progress shows a line if it is time for one. On a terminal it replaces the last.
func (c *Console) Progress(describe func() string) {
	width, _, err := term.GetSize(int(c.file.Fd()))
	terminal, period := err == nil && width > 1, filePeriod
	if terminal {
		period = terminalPeriod
	}
	c.mu.Lock()
	due := time.Since(c.lastShown) >= period && !c.quiet
	c.mu.Unlock()
	if !due {
		return
	}
	if line := strings.Join(strings.Fields(Escape(describe())), " "); terminal {
		c.print(fmt.Sprintf("%.*s", width-1, line), eraseLine)
	} else {
		c.print(line+"\n", "")
	}
}

func (c *Console) print(text, erase string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = c.file.WriteString(c.erase + text) // there is nowhere else to complain
	c.erase, c.lastShown = erase, time.Now()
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
