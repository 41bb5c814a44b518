// Command mrlaunch runs MapReduce jobs on one machine or on many.
package main

import (
	"github.com/ringmr/ringmr/core/jobs"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(jobs.All()...) }
