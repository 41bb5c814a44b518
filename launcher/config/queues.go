package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/rm"
)

// DefaultQueue is the name of the only queue, where none is listed.
const DefaultQueue = "default"

// readQueues divides what the shares leave among the queues that have none.
func readQueues(top table) (queues []rm.Queue) {
	left, unset := 1.0, 0
	for _, t := range top.tables("queue") {
		t.allow("name", "share", "ceiling", "order")
		q := rm.Queue{Name: t.text("name"), Share: t.percentage("share"), Ceiling: cmp.Or(t.percentage("ceiling"), 1), ByPriority: t.choice("order", "fair", "priority") != "fair"}
		const rounding = 1e-9
		switch left -= q.Share; {
		case q.Name == "":
			t.fail("name", "every [[queue]] needs this key")
		case slices.ContainsFunc(queues, func(other rm.Queue) bool { return other.Name == q.Name }):
			t.fail("name", "%s is listed twice", q.Name)
		case left < -rounding:
			t.fail("share", "the shares add up to more than 100%%")
		case q.Ceiling < q.Share:
			t.fail("ceiling", "it is below the share")
		case q.Share == 0:
			unset++
		}
		queues = append(queues, q)
	}
	for i, q := range queues {
		if q.Share == 0 {
			const least = 0.001
			queues[i].Share = min(max(left/float64(unset), least), q.Ceiling)
		}
	}
	if queues == nil {
		return []rm.Queue{{Name: DefaultQueue, Share: 1, Ceiling: 1}}
	}
	return queues
}

// percentage returns a fraction, or 0 for a key that is not there. 70, "70%" and 0.7 are the same.
func (t table) percentage(key string) float64 {
	n, err := strconv.ParseFloat(strings.TrimSuffix(fmt.Sprint(t.value(key)), "%"), 64)
	if fraction, isFloat := t.value(key).(float64); isFloat && fraction <= 1 {
		n *= 100
	}
	if t.has(key) && (err != nil || !(n > 0 && n <= 100)) {
		t.wrong(key, `a percentage above 0 and up to 100, such as 70 or "70%"`)
	}
	return n / 100
}
