package master

import "github.com/ringmr/ringmr/core/plan"

// backlog holds the tasks that have not started. Each is in the list of all, and
// in the list of every host that it prefers; a taken task is dropped from a list
// when it reaches the front.
type backlog struct {
	tasks  []plan.Task
	taken  []bool
	byHost map[string][]int // "" has those with no preference
	all    []int            // last first, which their own hosts would get to last
}

func newBacklog(tasks []plan.Task) *backlog {
	b := &backlog{tasks: tasks, taken: make([]bool, len(tasks)), byHost: map[string][]int{}, all: make([]int, len(tasks))}
	for i, t := range tasks {
		b.all[len(tasks)-1-i] = i
		if len(t.Hosts()) == 0 {
			b.byHost[""] = append(b.byHost[""], i)
		}
		for _, host := range t.Hosts() {
			b.byHost[host] = append(b.byHost[host], i)
		}
	}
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
