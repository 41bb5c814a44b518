package master

import (
	"maps"
	"slices"

	"github.com/ringmr/ringmr/core/plan"
)

// reach is how far from a host the tasks that it takes may belong.
type reach int

const (
	ownHost reach = iota
	noHost        // tasks that prefer none in use
	ownRack
	anyHost
)

// backlog holds the tasks that wait. Each is in the list of all, and in those of every host
// that it prefers and their racks; a taken task is dropped from a list when it reaches the front.
type backlog struct {
	tasks   []plan.Task
	waiting []bool
	count   int // of those that wait, but for the hurried
	// racks has that of each host that takes tasks.
	racks map[string]string
	// stale means that tasks have come back since the lists were made.
	stale bool

	hurried []int            // have failed, and go first so that a job that is wrong fails soon
	byHost  map[string][]int // "" has those that prefer no host in use
	byRack  map[string][]int // last first, which their own hosts would get to last; "" has all
}

func newBacklog(tasks []plan.Task) *backlog {
	return &backlog{tasks: tasks, waiting: slices.Repeat([]bool{true}, len(tasks)), count: len(tasks), stale: true}
}

func (b *backlog) index(racks map[string]string) {
	b.racks, b.stale = racks, b.stale || !maps.Equal(b.racks, racks)
}

func (b *backlog) putBack(t int) {
	// One that prefers no host can join the front of its list, which spares making them all again.
	if b.waiting[t], b.count = true, b.count+1; !b.stale && len(b.tasks[t].Hosts()) == 0 {
		b.byHost[""] = append(b.byHost[""], t)
	} else {
		b.stale = true
	}
}

func (b *backlog) remove(t int) { b.waiting[t], b.count = false, b.count-1 }

// hurry moves a task that waits to the front.
func (b *backlog) hurry(t int) {
	b.remove(t)
	b.hurried = append(b.hurried, t)
}

// makeLists puts the task to take first at the end of each.
func (b *backlog) makeLists() {
	if !b.stale {
		return
	}
	b.byHost, b.byRack, b.stale = map[string][]int{}, map[string][]int{}, false
	for i, t := range slices.Backward(b.tasks) {
		if !b.waiting[i] {
			continue
		}
		homeless := true
		for _, host := range t.Hosts() {
			b.byHost[host] = append(b.byHost[host], i)
			rack, usable := b.racks[host]
			if homeless = homeless && !usable; usable && !t.Pieces[0].Pinned {
				if b.byRack[""] = append(b.byRack[""], i); rack != "" {
					b.byRack[rack] = append(b.byRack[rack], i)
				}
			}
		}
		if homeless {
			b.byHost[""] = append(b.byHost[""], i)
		}
	}
	for _, list := range b.byRack {
		slices.Reverse(list)
	}
}

func (b *backlog) pop(lists map[string][]int, key string) (t int, found bool) {
	list := lists[key]
	for ; len(list) > 0 && !found; list = list[:len(list)-1] {
		t = list[len(list)-1]
		found = b.waiting[t]
	}
	if lists[key] = list; found {
		b.remove(t)
	}
	return t, found
}

// take returns the best task for host: one to retry, its own, anyone's, its rack's, and then any.
func (b *backlog) take(host string, within reach, mayRetry func(t int) bool) (t int, found bool) {
	if i := slices.IndexFunc(b.hurried, mayRetry); i >= 0 {
		t = b.hurried[i]
		b.hurried = slices.Delete(b.hurried, i, i+1)
		return t, true
	}
	b.makeLists()
	if t, found = b.pop(b.byHost, host); !found && within >= noHost {
		t, found = b.pop(b.byHost, "")
	}
	if !found && within >= ownRack {
		t, found = b.pop(b.byRack, b.racks[host])
	}
	if !found && within >= anyHost {
		t, found = b.pop(b.byRack, "")
	}
	return t, found
}

// hosts lists those that waiting tasks prefer.
func (b *backlog) hosts() (hosts []string) {
	b.makeLists()
	for host, list := range b.byHost {
		if host != "" && slices.ContainsFunc(list, func(t int) bool { return b.waiting[t] }) {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return hosts
}
