package master

import (
	"maps"
	"slices"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/rm/journal"
)

func (m *Master) recallJob() {
	for _, h := range m.past.Headers {
		m.headers[h.Input] = task.Header{Row: h.Row, File: h.File}
	}
	for _, s := range m.past.Stages {
		for id := range s.Results {
			m.memory.lastID = max(m.memory.lastID, id)
		}
	}
}

// recall gives a new stage what an earlier run did of it.
func (m *Master) recall(s *stage) {
	past := m.past.Stages[s.ID]
	if past == nil {
		return
	}
	// Work that was made from what is forgotten cannot be checked against it.
	if past.Plan.Identity != journal.Identify(s.Stage) || slices.ContainsFunc(s.reads, func(from *stage) bool { return from.read == nil }) {
		m.abandon()
		return
	}
	delete(m.past.Stages, s.ID)
	s.work, s.cuts, s.read, s.upstream = past.Plan.Work(s.Stage, m.config.Inputs), (*bucket.Cuts)(past.Cuts), past.Finish, s.upstreamRisk()
	for _, id := range slices.Sorted(maps.Keys(past.Results)) {
		stored := past.Results[id]
		r := &result{id: id, settled: true, digest: stored.Digest, saved: stored.Saved, counters: counter.Set{}}
		s.results[id] = r
		m.credit(s, r, stored.Tasks, task.Result{Counters: stored.Counters, Files: stored.Staged(), Records: stored.Records, Took: stored.Took})
		if past.Kept(stored) {
			m.credit(s, r, nil, task.Result{Counters: counter.Set{counter.ResumedTasks: int64(len(r.tasks))}})
		}
		if r.saved != nil {
			m.noteSaved(s)
		}
	}
	s.finished = s.done == len(s.work.Tasks) && s.read != nil && *s.read == journal.Finish{Digest: s.digest()}
	if s.read != nil && s.read.Doubted {
		spotCheck(s)
	}
}

// spotCheck has the cheapest batch that emitted anything run again, to see if the new program agrees.
func spotCheck(s *stage) {
	var cheapest *result
	for _, r := range s.ordered() {
		if cheapest == nil || cheapest.digest == 0 || r.digest != 0 && r.took < cheapest.took {
			cheapest = r
		}
	}
	if cheapest != nil {
		cheapest.saved = nil
	}
}

// abandon takes back what earlier runs did of the stages that have not been submitted.
func (m *Master) abandon() {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(m.past.Stages))) {
		m.do(Record{Entry: journal.Entry{Stage: id, Reset: true}, WorthKeeping: true})
		for _, r := range m.past.Stages[id].Results {
			m.do(Discard{r.Staged()})
		}
	}
	clear(m.past.Stages)
}
