// Empty is a job of tasks that do nothing, which shows what a task costs.
package main

import (
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() {
	launcher.Main(mr.NewJob("empty", func(p *mr.Plan) error {
		nothing := mr.Map(mr.Range(p, 0, mr.Arg(p, "tasks", 100_000)), func(*mr.Task, int64, func(int, int)) error { return nil })
		nothing.GroupByKey().Pairs().WriteText()
		return nil
	}))
}
