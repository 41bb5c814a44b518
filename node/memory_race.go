//go:build race

package node

// uncounted is memory that is not the job's: the race detector's shadow.
const uncounted = 1 << 30
