// Command sessions finds each user's visits by a secondary sort on time.
package main

import (
	"fmt"
	"time"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("sessions", findSessions)) }

type click struct {
	At   time.Time
	Page string
}

type session struct {
	Start       time.Time
	Seconds     float64
	Clicks      int
	Entry, Exit string
}

func findSessions(p *mr.Plan) error {
	gap := mr.Arg(p, "gap", 30*time.Minute)
	clicks := mr.Map(mr.Lines(p), parseClick).GroupByKey()
	inOrder := mr.SortValuesBy(clicks, func(c click) int64 { return c.At.Unix() })
	mr.Reduce(inOrder, func(_ *mr.Task, user string, clicks *mr.Values[click], emit func(string, session)) error {
		var s session
		var last time.Time
		for c := range clicks.All() {
			if s.Clicks > 0 && c.At.Sub(last) > gap {
				emit(user, s)
				s.Clicks = 0
			}
			if s.Clicks == 0 {
				s.Start, s.Entry = c.At, c.Page
			}
			s.Seconds, s.Clicks, s.Exit, last = c.At.Sub(s.Start).Seconds(), s.Clicks+1, c.Page, c.At
		}
		emit(user, s)
		return nil
	}).WriteText()
	return nil
}

func parseClick(t *mr.Task, line string, emit func(string, click)) error {
	if line == "" {
		t.Counter("blank lines").Add(1)
		return nil
	}
	var fields [3]string
	found := mr.Fields(fields[:], line, '\t')
	seconds, ok := mr.ParseInt(fields[1])
	if found < len(fields) || !ok {
		return fmt.Errorf("want user TAB unix-seconds TAB page, not %q", line)
	}
	emit(fields[0], click{time.Unix(seconds, 0).UTC(), fields[2]})
	return nil
}
