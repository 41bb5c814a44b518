package jobs

import "github.com/ringmr/ringmr/core/mr"

const teraRecord, teraKey = 100, 10

func teraSort(p *mr.Plan) error {
	records := mr.Map(mr.FixedRecords(p, teraRecord), func(_ *mr.Task, record mr.View, emit func(key, rest mr.View)) error {
		emit(record[:teraKey], record[teraKey:])
		return nil
	})
	records.GroupByKey().TotalOrder().Pairs().WriteRaw()
	return nil
}
