package mem

// MinPerThread is the least memory with which a thread of work is started.
const MinPerThread = 16 * MiB

// MinContainer is the least memory in which a container works.
const MinContainer = runtimeBase + MinPerThread

// MinMaster is the least memory in which a job's master works.
const MinMaster = 32 * MiB

const (
	// runtimeBase covers the binary's pages, stacks and the collector's own tables.
	runtimeBase = 12 * MiB
	// maxRecord keeps every offset into a work area within 32 bits.
	maxRecord = GiB
	// maxMain does the same, and more would not make a sort faster.
	maxMain = GiB
)

// Budget divides a container's memory. Heap + Threads×(Main+Side+Output+Ring) stays
// within it, and so does Heap + Threads×(Main+Side+Output+LeanRing) + 2×Record.
type Budget struct {
	Threads int
	// Heap is the limit for Go's heap: users' objects, packets and indexes.
	Heap int
	// Main is a thread's room for its combining table and its sort area.
	Main int
	// Side is a thread's room for input, or for output that waits its turn.
	Side int
	// Output is its room for what is being written.
	Output int
	// Ring is the size of a thread's kvbuffer.
	Ring int
	// LeanRing is that size once room has been made for giant records.
	LeanRing int
	// Record is the size of the largest record.
	Record int
}

// Divide makes the budget of a container with the given memory and CPUs. It
// uses fewer threads than CPUs if they would have too little memory each.
func Divide(memory, cpus int) Budget {
	b := Budget{Record: min(memory/4, maxRecord)}
	b.Threads = max(1, min(cpus, (memory-runtimeBase)/MinPerThread))
	b.Heap = 4*MiB + memory/10
	share := max(memory-runtimeBase-b.Heap, 4*MiB) / b.Threads
	b.Main = min(share/5, maxMain)
	b.Side = min(share/24, maxMain/8)
	b.Output = min(share/6, maxMain/8)
	b.Ring = share - b.Main - b.Side - b.Output
	b.LeanRing = max(b.Ring-2*b.Record/b.Threads, b.Ring/16)
	return b
}
