package journal

import (
	"time"

	"github.com/ringmr/ringmr/core/output"
)

// Past is what a journal's entries add up to.
type Past struct {
	Head
	Headers []Header
	Stages  map[int]*Stage
}

// Stage is the past of one.
type Stage struct {
	Plan    *Plan
	Cuts    *Cuts
	Results map[int]*Result
	Finish  *Finish
}

// Apply adds an entry, which it does not change.
func (p *Past) Apply(e Entry) {
	if p.Stages == nil {
		p.Stages = map[int]*Stage{}
	}
	switch s := p.Stages[e.Stage]; {
	case e.Head != nil:
		p.Head = *e.Head
	case e.Header != nil:
		p.Headers = append(p.Headers, *e.Header)
	case e.Plan != nil:
		p.Stages[e.Stage] = &Stage{Plan: e.Plan, Results: map[int]*Result{}}
	case s == nil:
	case e.Cuts != nil:
		s.Cuts = e.Cuts
	case e.Result != nil:
		s.Results[e.Result.ID] = new(*e.Result)
	case e.Saved != nil && s.Results[e.Saved.Result] != nil:
		s.Results[e.Saved.Result].Saved = e.Saved
	case e.Finish != nil:
		s.Finish = e.Finish
	case e.Reset:
		delete(p.Stages, e.Stage)
	default:
		delete(s.Results, e.Undo)
	}
}

// entries returns the fewest that add up to p.
func (p *Past) entries() []Entry {
	entries := []Entry{{Head: new(p.Head)}}
	for _, h := range p.Headers {
		entries = append(entries, Entry{Header: &h})
	}
	for id, s := range p.Stages {
		entries = append(entries, Entry{Stage: id, Plan: s.Plan}, Entry{Stage: id, Cuts: s.Cuts}, Entry{Stage: id, Finish: s.Finish})
		for _, r := range s.Results {
			entries = append(entries, Entry{Stage: id, Result: r})
		}
	}
	return entries
}

// Kept reports whether a result of the stage spares a later run its tasks.
func (s *Stage) Kept(r *Result) bool { return !s.Plan.Holds || r.Saved != nil }

// SavedWork is how many tasks a later run is spared, and how long they took in all.
func (p *Past) SavedWork() (tasks int, took time.Duration) {
	last := 0 // of the stages that have something kept; those before it have served their purpose
	for id, s := range p.Stages {
		for _, r := range s.Results {
			if s.Kept(r) {
				last = max(last, id)
			}
		}
	}
	for id, s := range p.Stages {
		done := id < last && p.Stages[last].Finish != nil
		for _, r := range s.Results {
			if done || s.Kept(r) {
				tasks, took = tasks+len(r.Tasks), took+r.Took
			}
		}
	}
	return tasks, took
}

// Files lists those of the output, and of saved map output.
func (p *Past) Files() (committed []output.Staged, saved map[string]bool) {
	saved = map[string]bool{}
	for _, s := range p.Stages {
		for _, r := range s.Results {
			if committed = append(committed, r.Staged()...); r.Saved != nil {
				saved[r.Saved.Name] = true
			}
		}
	}
	return committed, saved
}

// Staged returns the result's files as package commit knows them.
func (r *Result) Staged() (files []output.Staged) {
	for _, f := range r.Files {
		files = append(files, output.Staged{Dir: f.Dir, Name: f.Name, Size: f.Size, Stamp: f.Stamp})
	}
	return files
}

// SetFiles is the reverse of Staged.
func (r *Result) SetFiles(files []output.Staged) {
	for _, f := range files {
		r.Files = append(r.Files, File{f.Dir, f.Name, f.Size, f.Stamp})
	}
}
