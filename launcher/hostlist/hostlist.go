// Package hostlist expands lists of hosts, as Slurm and Flux write them.
package hostlist

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/lazy"
)

// Max is the size of the largest inventory.
const Max = 100_000

const maxHostName = 255

var (
	// ErrTooMany reports more.
	ErrTooMany = fmt.Errorf("an inventory has %d hosts at most", Max)

	hostItem = lazy.Regexp(`(?:[^\s,\[]|\[[^\]]*\]?)+`)
	// A name cannot pass for an option of ssh, or mean anything to a shell.
	hostName  = lazy.Regexp(`^[\w:][\w.:@%-]*$`)
	hostRange = lazy.Regexp(`^(\d{1,9})(?:-(\d{1,9}))?$`)
)

// Expand expands a list such as "n[01-16,20],gpu[1-2]-ib". A range is padded
// to the width of its first number, and the last bracket of a name turns fastest.
func Expand(list string) (hosts []string, err error) {
	for _, item := range hostItem().FindAllString(list, -1) {
		names, err := expandItem(item, Max-len(hosts))
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, names...)
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("%q names no host", list)
	}
	return hosts, nil
}

func expandItem(item string, room int) ([]string, error) {
	names := []string{""}
	for rest := item; rest != "" && len(names[0]) <= maxHostName; {
		text, after, bracket := strings.Cut(rest, "[")
		ranges, after, closed := strings.Cut(after, "]")
		numbers := []string{""}
		if rest = after; bracket && !closed {
			return nil, fmt.Errorf("%.80q lacks a ]", item)
		} else if bracket {
			var err error
			if numbers, err = expandRanges(ranges); err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > room {
			return nil, ErrTooMany
		}
		longer := make([]string, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+text[:min(len(text), maxHostName+1)]+number)
			}
		}
		names = longer
	}
	if len(names[0]) > maxHostName || !hostName().MatchString(names[0]) {
		return nil, fmt.Errorf("%.80q is not a host's name", names[0])
	}
	return names, nil
}

func expandRanges(ranges string) (numbers []string, err error) {
	for text := range strings.SplitSeq(ranges, ",") {
		bounds := hostRange().FindStringSubmatch(strings.TrimSpace(text))
		if bounds == nil {
			return nil, fmt.Errorf("want numbers or ranges such as [01-16,20], not [%.80s]", ranges)
		}
		low, _ := strconv.Atoi(bounds[1])
		high, err := strconv.Atoi(bounds[2])
		if err != nil {
			high = low
		}
		if high < low {
			return nil, fmt.Errorf("the range %s runs backwards", text)
		}
		if len(numbers)+high-low >= Max {
			return nil, ErrTooMany
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(bounds[1]), n))
		}
	}
	return numbers, nil
}
