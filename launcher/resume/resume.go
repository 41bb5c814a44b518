package resume

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/rm/journal"
)

// precious is how much saved work is not thrown away unasked.
const precious = time.Minute

// Choice is what the user has asked for.
type Choice struct {
	Restart bool `xor:"past" help:"Throw away the work of earlier runs on this output."`
	Resume  bool `xor:"past" help:"After a failure or a change, keep the work of the stages that are the same."`
}

// Wanted picks, among the dead runs in the directory of a direct job, those of this job.
// The input need not be known yet.
func (f Fingerprint) Wanted(path string) commit.Verdict {
	past, err := journal.Read(path)
	if err != nil {
		return commit.Leave
	}
	if !slices.ContainsFunc(f.Changes(past.Fingerprint), func(part string) bool { return part != inputPart || f[inputPart] != "" }) {
		return commit.TakeOver
	}
	if _, took := past.SavedWork(); took >= precious {
		return commit.Leave
	}
	return commit.Remove
}

// Decide returns what the run goes on from, and a line that says so, if there was a past.
// It returns an error if the user must choose.
func Decide(output *commit.Transaction, now journal.Head, choice Choice) (_ *journal.Past, note string, err error) {
	past := &journal.Past{}
	if !choice.Restart {
		if past, err = journal.Read(output.Journal()); err != nil {
			return nil, "", fmt.Errorf("%w; --restart throws it away", err)
		}
	}
	changed := Fingerprint(now.Fingerprint).Changes(past.Fingerprint)
	var why []string
	if past.Failure != "" {
		why = append(why, "it failed")
	}
	if len(changed) > 0 {
		const named = 5
		if len(changed) > named {
			why = append(why, fmt.Sprintf("%s and %d more have changed", strings.Join(changed[:named], ", "), len(changed)-named))
		} else {
			why = append(why, english.OxfordWordSeries(changed, "and")+" "+english.PluralWord(len(changed), "has", "have")+" changed")
		}
	}
	tasks, took := past.SavedWork()
	had, reason := Describe(tasks, took), strings.Join(why, " and ")
	doubted := prune(past, changed)
	switch {
	case reason == "":
	case took >= precious && len(past.Stages) == 0:
		return nil, "", fmt.Errorf("an earlier run has saved %s, but %s, so --resume can keep none of it: add --restart to throw it away", had, reason)
	case choice.Resume:
	case took >= precious:
		return nil, "", fmt.Errorf("an earlier run has saved %s, but %s: add --restart to throw that away, or --resume to keep %s", had, reason, Describe(past.SavedWork()))
	default:
		clear(past.Stages)
	}
	if len(past.Stages) > 0 && !slices.Contains(changed, "`prefix`") && !slices.Contains(changed, "`timestamp`") {
		now.Prefix, output.Prefix = past.Prefix, past.Prefix
	}
	if reason == "" {
		now.Barren = past.Barren
	}
	past.Head = now
	verify(output, past)
	switch kept, took := past.SavedWork(); {
	case kept > 0 && doubted:
		note = "going on from " + Describe(kept, took) + ". The program has changed, and the stages that had finished are taken to be the same: only a sample of each is checked, so use --restart if you have changed one"
	case kept > 0:
		note = "going on from " + Describe(kept, took)
	case tasks > 0:
		note = fmt.Sprintf("starting afresh: an earlier run had saved %s, but %s", had, cmp.Or(reason, "its files are gone"))
		fallthrough
	default:
		past = &journal.Past{Head: now}
	}
	return past, note, nil
}

// Describe puts an amount of work into words.
func Describe(tasks int, took time.Duration) string {
	if tasks == 0 {
		return "nothing"
	}
	return fmt.Sprintf("%s (%v of work)", english.Plural(tasks, "task", ""), took.Round(100*time.Millisecond))
}

// prune forgets the stages that the changes may touch. What part of a program has
// changed cannot be told, so it reports whether it has kept stages on trust.
func prune(past *journal.Past, changed []string) (doubted bool) {
	if len(changed) == 0 {
		return false
	}
	keep := true
	for _, part := range changed {
		if part == programPart {
			doubted = true
		} else if !slices.Contains(lastStage, part) && !strings.HasPrefix(part, reducerFile) {
			keep = false
		}
	}
	if !keep {
		past.Headers = nil
	}
	for i, id := range slices.Sorted(maps.Keys(past.Stages)) {
		s := past.Stages[id]
		if keep = keep && id == i+1 && s.Plan.Holds && (!doubted || s.Plan.First && s.Finish != nil); !keep {
			delete(past.Stages, id)
		} else if doubted {
			s.Finish.Doubted = true
		}
	}
	return doubted
}

// verify forgets the results whose files are not as they were.
func verify(t *commit.Transaction, past *journal.Past) {
	for _, s := range past.Stages {
		for id, r := range s.Results {
			if slices.ContainsFunc(r.Staged(), func(f output.Staged) bool { return !t.Holds(f) }) {
				delete(s.Results, id)
			} else if r.Saved != nil && !t.HoldsSaved(r.Saved.Name, r.Saved.Offset+r.Saved.Size) {
				r.Saved = nil
			}
		}
	}
}

// Open starts the run's journal from past, and leaves in its directory only what that has.
func Open(t *commit.Transaction, past *journal.Past) (*journal.Writer, error) {
	w, err := journal.Create(t.Journal(), past)
	if err != nil {
		return nil, err
	}
	if err := t.Retain(past.Files()); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}
