package story

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/master"
)

// Recorder makes a Story of what a master and its containers say. It is not safe for concurrent use.
type Recorder struct {
	story      Story
	hosts      map[string]int
	containers map[int]int // their hosts
	planned    map[int]plan.Stage
	stages     map[int]int
	running    map[int]running
	log        []byte
}

type running struct {
	Attempt
	container int
}

// NewRecorder starts the story of a run.
func NewRecorder(job, output string, started time.Time) *Recorder {
	return &Recorder{
		story: Story{Version: version, Job: job, Output: output, State: Running, Started: started},
		hosts: map[string]int{}, containers: map[int]int{}, planned: map[int]plan.Stage{}, stages: map[int]int{}, running: map[int]running{},
	}
}

func (r *Recorder) now() float64 {
	return float64(time.Since(r.story.Started).Microseconds()/100) / 1e4
}

// Submitted tells of stages before they start.
func (r *Recorder) Submitted(stages []plan.Stage) {
	for _, s := range stages {
		r.planned[s.ID] = s
	}
}

func (r *Recorder) stage(id int) *Stage {
	if _, known := r.stages[id]; !known {
		r.stages[id] = len(r.story.Stages)
		r.story.Stages = append(r.story.Stages, Stage{ID: id, Name: r.planned[id].Name(), Start: r.now(), End: r.now(), Counters: counter.Set{}})
	}
	return &r.story.Stages[r.stages[id]]
}

// Planned tells how many tasks a stage has.
func (r *Recorder) Planned(id, tasks int) { r.stage(id).Tasks = tasks }

// Progress tells how far a stage is, and returns it.
func (r *Recorder) Progress(p master.Progress) Stage {
	s := r.stage(p.ID)
	s.Tasks, s.Done, s.Fraction, s.End = p.Tasks, p.Done, p.Fraction, r.now()
	return *s
}

// Finished has the counters of the work that counts, and any shuffle.
func (r *Recorder) Finished(id int, counters counter.Set, held *plan.Held) {
	s := r.stage(id)
	s.Tasks = max(s.Tasks, int(counters[counter.Tasks]))
	if s.Done, s.Fraction, s.End, s.Counters = s.Tasks, 1, r.now(), counters; held != nil && r.planned[id].Sink == plan.ToShuffle {
		s.Parts, s.Records = nil, 0
		for _, size := range held.PartSizes() {
			s.Parts, s.Records = append(s.Parts, size.Bytes), s.Records+size.Records
		}
	}
}

// Sent takes a message to a container.
func (r *Recorder) Sent(container int, m wire.Message) {
	switch m := m.(type) {
	case wire.Assign:
		a, s := m.Attempt, r.stage(m.Attempt.Stage)
		r.running[a.ID] = running{Attempt{Stage: a.Stage, Task: a.Task.Index, Host: r.containers[container], Slot: m.Slot, Start: r.now(), Bytes: a.Task.Bytes}, container}
		for _, p := range a.Task.Pieces {
			if f := p.Span.File; f.Size > s.UnsplitBytes && (f.Compressed() || r.planned[a.Stage].Legs[p.Leg].Unsplit) {
				s.Unsplit, s.UnsplitBytes = f.Name(), f.Size
			}
		}
	case wire.Abort:
		r.end(m.ID, Abandoned, "")
	}
}

func (r *Recorder) end(id int, state, problem string) {
	a, known := r.running[id]
	if !known {
		return
	}
	delete(r.running, id)
	a.End, a.State, a.Error = r.now(), state, problem[:min(len(problem), 4096)]
	s := r.stage(a.Stage)
	if s.Busy, s.End = s.Busy+a.End-a.Start, a.End; len(r.story.Attempts) < maxAttempts || state == Failed && len(r.story.Attempts) < 2*maxAttempts {
		r.story.Attempts = append(r.story.Attempts, a.Attempt)
	}
}

// Heard takes a message from the pool. After closing, containers are meant to end.
func (r *Recorder) Heard(m wire.Message, closing bool) {
	switch m := m.(type) {
	case wire.Granted:
		if _, known := r.hosts[m.Host.Name]; !known {
			r.hosts[m.Host.Name] = len(r.story.Hosts)
			r.story.Hosts = append(r.story.Hosts, Host{Name: m.Host.Name, Rack: m.Host.Rack, Fetched: counter.Set{}})
		}
		h := &r.story.Hosts[r.hosts[m.Host.Name]]
		r.containers[m.Container], h.Container, h.CPUs, h.Memory, h.Lost = r.hosts[h.Name], m.Container, m.CPUs, m.Memory, ""
	case wire.Exited:
		h := &r.story.Hosts[r.containers[m.Container]]
		if h.Peak = max(h.Peak, m.Peak); m.HostLost && !closing {
			h.Lost = m.Reason
		}
		for id, a := range r.running {
			if a.container == m.Container {
				r.end(id, Lost, m.Reason)
			}
		}
	case wire.Relay:
		switch said := m.Message.(type) {
		case wire.Done:
			r.story.Hosts[r.containers[m.Container]].Fetched.Merge(said.FetchedFrom)
			if a, counts := r.running[said.Attempt]; counts {
				r.stage(a.Stage).Counters.Merge(said.Result.Counters)
				r.addHotKeys(a.Task, said.Result.HotKeys)
			}
			r.end(said.Attempt, "", "")
		case wire.Failed:
			r.end(said.Attempt, Failed, said.Error)
		}
	}
}

// addHotKeys takes the larger count for a key that is read twice. One that is spread over tasks is no burden to any.
func (r *Recorder) addHotKeys(index int, keys []task.HotKey) {
	for _, k := range keys {
		s := r.stage(k.Stage)
		if r.planned[k.Stage].Total {
			k.Part = index
		}
		if i := slices.IndexFunc(s.HotKeys, func(known HotKey) bool { return known.Key == k.Key }); i >= 0 {
			s.HotKeys[i].Records = max(s.HotKeys[i].Records, k.Records)
		} else {
			s.HotKeys = append(s.HotKeys, HotKey{k.Key, k.Part, k.Records})
		}
		slices.SortFunc(s.HotKeys, func(a, b HotKey) int { return cmp.Compare(b.Records, a.Records) })
	}
}

// Write takes the job's log.
func (r *Recorder) Write(text []byte) (int, error) {
	if r.log = append(r.log, text...); len(r.log) > 2*maxLog {
		r.log = slices.Clone(r.log[len(r.log)-maxLog:])
	}
	return len(text), nil
}

// Since returns the story so far, as Story.Since does.
func (r *Recorder) Since(n int, counters counter.Set) Story {
	r.story.Counters, r.story.Seconds, r.story.Log, r.story.Running = counters, r.now(), string(r.log[max(len(r.log)-maxLog, 0):]), nil
	for _, id := range slices.Sorted(maps.Keys(r.running)) {
		a := r.running[id].Attempt
		a.End, a.State = r.story.Seconds, Running
		r.story.Running = append(r.story.Running, a)
	}
	return r.story.Since(n)
}
