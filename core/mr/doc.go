// Package mr is the API for writing ringmr jobs.
//
// A job is a function that builds a [Plan]: it takes a [Source] of records,
// turns them into [Pairs] with [Map], gathers those by key into [Groups], and
// writes the result.
//
//	func wordCount(p *mr.Plan) error {
//		words := mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(string, int)) error {
//			for word := range mr.Words(line) {
//				emit(word, 1)
//			}
//			return nil
//		})
//		words.GroupByKey().Combine(mr.Sum).Pairs().WriteText()
//		return nil
//	}
//
// No closure travels. The launcher and every worker run that function, the
// driver, for themselves, so it must build the same plan each time: it may
// depend on its arguments and on what it collects, and on nothing else. The
// functions that it passes to Map and Reduce run on many threads at once.
//
// Keys and values may be booleans, numbers, strings, bytes and times, and any
// arrays, slices and structs of those. Keys ascend in their natural order,
// field by field; a field tagged `mr:"desc"` descends. All that a function
// receives is its own to keep, except a [View].
package mr
