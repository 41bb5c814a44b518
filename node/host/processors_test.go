package host

import (
	"fmt"
	"strconv"
	"testing"
)

func TestContainersStayWithinANUMANode(t *testing.T) {
	// The nodes' numbers interleave, as on many two-socket machines.
	p := &Processors{free: []int{0, 1, 2, 3, 4, 5, 6, 7}, numaNode: func(cpu int) string { return strconv.Itoa(cpu % 2) }}
	a := p.Resize(nil, 3)
	b := p.Resize(nil, 2)
	c := p.Resize(nil, 1)
	a = p.Resize(a, 1)
	b = p.Resize(b, 5)
	if got := fmt.Sprint(a, b, c); got != "[0] [1 3 5 7 2] [6]" {
		t.Error(got)
	}
}
