package proc

import (
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Table is a snapshot of this host's processes.
type Table []procfs.ProcStat

// Snapshot reads the Table.
func Snapshot() (t Table) {
	all, _ := procfs.AllProcs() // with none, nothing is seen to be used
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			t = append(t, stat)
		}
	}
	return t
}

// Family is a process, those in its group or session, and all their descendants.
func (t Table) Family(root int) (family Table) {
	children := map[int]Table{}
	for _, p := range t {
		if p.PID == root || p.PGRP == root || p.Session == root {
			family = append(family, p)
		} else {
			children[p.PPID] = append(children[p.PPID], p)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i].PID]...)
	}
	return family
}

// Activity is processor time, and bytes read and written.
type Activity struct {
	CPU   time.Duration
	Bytes int64
}

// clockTick is the unit of /proc on every architecture.
const clockTick = 10 * time.Millisecond

// Activity includes that of the children which the processes have reaped.
func (t Table) Activity() (a Activity) {
	for _, stat := range t {
		a.CPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
		if p, err := procfs.NewProc(stat.PID); err == nil {
			io, _ := p.IO() // it may just have ended
			a.Bytes += int64(io.RChar + io.WChar)
		}
	}
	return a
}

// Memory is the summed PSS. That is dear to read, so the summed RSS, which is no less,
// stands for it up to enough.
func (t Table) Memory(enough int64) (sum int64) {
	for _, stat := range t {
		sum += int64(stat.ResidentMemory())
	}
	if sum <= enough {
		return sum
	}
	sum = 0
	for _, stat := range t {
		if p, err := procfs.NewProc(stat.PID); err == nil {
			rollup, _ := p.ProcSMapsRollup() // it may just have ended
			sum += int64(rollup.Pss)
		}
	}
	return sum
}

// Pin confines all threads of the processes to some processors.
func (t Table) Pin(cpus *unix.CPUSet) {
	for _, p := range t {
		threads, _ := procfs.AllThreads(p.PID) // it may just have ended
		for _, thread := range threads {
			_ = unix.SchedSetaffinity(thread.PID, cpus)
		}
	}
}
