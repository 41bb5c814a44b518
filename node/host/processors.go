package host

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Processors shares a daemon's processors out among its containers. The zero value confines none.
type Processors struct {
	allowed   unix.CPUSet
	own, free []int
	numaNode  func(cpu int) string
	claims    *os.File
}

// Claim returns so many of the processors that this process may use, or with 0 all.
//
// Two daemons on one machine must not pick the same ones, whoever's they are. So each locks
// a byte of /dev/null for each of its own, and if too few are left it confines nothing.
func Claim(count int) *Processors {
	p := &Processors{numaNode: numaNodes()}
	_ = unix.SchedGetaffinity(0, &p.allowed) // or else it has none
	var all []int
	for cpu := 0; len(all) < p.allowed.Count(); cpu++ {
		if p.allowed.IsSet(cpu) {
			all = append(all, cpu)
		}
	}
	if count == 0 || count == len(all) {
		p.own = all
	} else if p.claims, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0); count < len(all) && p.claims != nil {
		lock := func(command, cpu int) bool {
			l := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(cpu), Len: 1}
			return unix.FcntlFlock(p.claims.Fd(), command, &l) == nil && (command == unix.F_OFD_SETLK || l.Type == unix.F_UNLCK)
		}
		for _, cpu := range p.rank(slices.DeleteFunc(all, func(cpu int) bool { return !lock(unix.F_OFD_GETLK, cpu) }), nil, count) {
			if len(p.own) < count && lock(unix.F_OFD_SETLK, cpu) {
				p.own = append(p.own, cpu)
			}
		}
	}
	if len(p.own) < count {
		p.Close()
		p.own = nil
	}
	p.free = slices.Clone(p.own)
	return p
}

// Close gives up the claim.
func (p *Processors) Close() {
	if p.claims != nil {
		_ = p.claims.Close() // nothing was written
	}
}

func numaNodes() func(cpu int) string {
	known := sync.OnceValue(func() map[string]string {
		nodes := map[string]string{}
		paths, _ := filepath.Glob("/sys/devices/system/node/node*/cpu[0-9]*")
		for _, path := range paths {
			nodes[filepath.Base(path)] = filepath.Base(filepath.Dir(path))
		}
		return nodes
	})
	return func(cpu int) string { return known()[fmt.Sprint("cpu", cpu)] }
}

// rank sorts free processors for one who has some and wants more: those in its NUMA nodes,
// then the smallest node that has enough, and else the largest.
func (p *Processors) rank(free, has []int, more int) []int {
	if more >= len(free) {
		return free
	}
	room, home := map[string]int{}, map[string]bool{}
	for _, cpu := range free {
		room[p.numaNode(cpu)]++
	}
	for _, cpu := range has {
		home[p.numaNode(cpu)] = true
	}
	cost := func(cpu int) int {
		switch node := p.numaNode(cpu); {
		case home[node]:
			return 0
		case room[node] >= more:
			return room[node]
		default:
			return math.MaxInt32 - room[node]
		}
	}
	slices.SortFunc(free, func(a, b int) int { return cmp.Or(cost(a)-cost(b), cmp.Compare(p.numaNode(a), p.numaNode(b)), a-b) })
	return free
}

// Resize returns what a container that has some processors gets, if it is to have count.
func (p *Processors) Resize(has []int, count int) []int {
	if count <= len(has) {
		p.free = append(p.free, has[count:]...)
		return has[:count:count]
	}
	more := min(count-len(has), len(p.free))
	has = append(has, p.rank(p.free, has, more)[:more]...)
	p.free = slices.Clone(p.free[more:])
	return has
}

// Set returns the mask for a container's processors, and whether it is narrower than this process's.
// One that has none only serves its output, and may use any of the daemon's.
func (p *Processors) Set(has []int) (set *unix.CPUSet, narrow bool) {
	if len(has) == 0 {
		has = p.own
	}
	set = new(unix.CPUSet)
	for _, cpu := range has {
		set.Set(cpu)
	}
	return set, len(has) > 0 && *set != p.allowed
}
