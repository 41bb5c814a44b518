// Package jobs holds the built-in jobs. They use the public API only.
package jobs

import "github.com/ringmr/ringmr/core/mr"

// All returns the built-in jobs.
func All() []mr.Job {
	return []mr.Job{
		mr.NewJob("grep", grep),
		mr.NewJob("kmers", kMers),
		mr.NewJob("sessionize", sessionize),
		mr.NewJob("sort", sortLines),
		mr.NewJob("teragen", teraGen),
		mr.NewJob("terasort", teraSort),
		mr.NewJob("teravalidate", teraValidate),
		mr.NewJob("wordcount", wordCount),
	}
}
