//go:build !race

package node

const uncounted = 0
