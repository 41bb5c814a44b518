package master

import (
	"slices"

	"github.com/ringmr/ringmr/core/plan"
)

// backlog holds the tasks that have not started. Each is in the list of all, and
// in the list of every host that it prefers; a taken task is dropped from a list
// when it reaches the front.
type backlog struct {
	tasks  []plan.Task
	taken  []bool
	byHost map[string][]int // "" has those that prefer no host in use
	all    []int            // last first, which their own hosts would get to last
}

func newBacklog(tasks []plan.Task, usable func(host string) bool) *backlog {
	b := &backlog{tasks: tasks, taken: make([]bool, len(tasks)), byHost: map[string][]int{}}
	for i, t := range tasks {
		if !t.Pieces[0].Pinned {
			b.all = append(b.all, i)
		}
		if !slices.ContainsFunc(t.Hosts(), usable) {
			b.byHost[""] = append(b.byHost[""], i)
		}
		for _, host := range t.Hosts() {
			b.byHost[host] = append(b.byHost[host], i)
		}
	}
	slices.Reverse(b.all)
	return b
}

func (b *backlog) pop(list []int) (*plan.Task, []int) {
	for n, i := range list {
		if !b.taken[i] {
			b.taken[i] = true
			return &b.tasks[i], list[n+1:]
		}
	}
	return nil, nil
}

// takeLocal returns a task that prefers host, or nil.
func (b *backlog) takeLocal(host string) (t *plan.Task) {
	t, b.byHost[host] = b.pop(b.byHost[host])
	return t
}

// take returns the best task for host: its own, then anyone's, then a busy host's.
func (b *backlog) take(host string) *plan.Task {
	t := b.takeLocal(host)
	if t == nil {
		t = b.takeLocal("")
	}
	if t == nil {
		t, b.all = b.pop(b.all)
	}
	return t
}
