// Package lazy keeps work out of the program's start, which a job pays for on each host and in each container.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a valid pattern when it is first wanted.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
