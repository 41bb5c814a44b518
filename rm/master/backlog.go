package master

import (
	"slices"

	"github.com/ringmr/ringmr/core/plan"
)

// backlog holds the tasks that wait. Each is in the list of all, and in the list of
// every host that it prefers; a taken task is dropped from a list when it reaches the front.
type backlog struct {
	tasks   []plan.Task
	waiting []bool
	count   int // of those that wait, but for the hurried
	usable  func(host string) bool
	// stale means that tasks have come back since the lists were made.
	stale bool

	hurried []int            // have failed, and go first so that a job that is wrong fails soon
	byHost  map[string][]int // "" has those that prefer no host in use
	all     []int            // last first, which their own hosts would get to last
}

func newBacklog(tasks []plan.Task) *backlog {
	return &backlog{tasks: tasks, waiting: slices.Repeat([]bool{true}, len(tasks)), count: len(tasks)}
}

// index says which hosts take tasks.
func (b *backlog) index(usable func(host string) bool) { b.usable, b.stale = usable, true }

func (b *backlog) putBack(t int) { b.waiting[t], b.count, b.stale = true, b.count+1, true }

func (b *backlog) remove(t int) { b.waiting[t], b.count = false, b.count-1 }

// hurry moves a task that waits to the front.
func (b *backlog) hurry(t int) {
	b.remove(t)
	b.hurried = append(b.hurried, t)
}

func (b *backlog) makeLists() {
	b.byHost, b.all, b.stale = map[string][]int{}, nil, false
	for i, t := range b.tasks {
		if !b.waiting[i] {
			continue
		}
		if !t.Pieces[0].Pinned {
			b.all = append(b.all, i)
		}
		if !slices.ContainsFunc(t.Hosts(), b.usable) {
			b.byHost[""] = append(b.byHost[""], i)
		}
		for _, host := range t.Hosts() {
			b.byHost[host] = append(b.byHost[host], i)
		}
	}
	slices.Reverse(b.all)
}

func (b *backlog) pop(list []int) (t int, found bool, rest []int) {
	for n, t := range list {
		if b.waiting[t] {
			b.remove(t)
			return t, true, list[n+1:]
		}
	}
	return 0, false, nil
}

// take returns the best task for host: one to retry, its own, anyone's, and then a busy host's.
func (b *backlog) take(host string, onlyLocal bool, mayRetry func(t int) bool) (t int, found bool) {
	if i := slices.IndexFunc(b.hurried, mayRetry); i >= 0 {
		t = b.hurried[i]
		b.hurried = slices.Delete(b.hurried, i, i+1)
		return t, true
	}
	if b.stale {
		b.makeLists()
	}
	if t, found, b.byHost[host] = b.pop(b.byHost[host]); found || onlyLocal {
		return t, found
	}
	if t, found, b.byHost[""] = b.pop(b.byHost[""]); !found {
		t, found, b.all = b.pop(b.all)
	}
	return t, found
}
