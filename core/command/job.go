package command

import (
	"fmt"
	"iter"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/task"
)

// The roles of programs.
const (
	mapper   = "mapper"
	combiner = "combiner"
	reducer  = "reducer"
)

type (
	pair  = mr.Pair[mr.View, mr.View]
	pairs = mr.Pairs[mr.View, mr.View]
)

type job struct {
	Spec
	settings task.Settings
	executor task.Executor
	mapOnly  bool
	host     hostDir
}

func (j *job) parts() int {
	if j.mapOnly {
		return 0
	} else if j.settings.ReducersSet {
		return j.settings.Reducers
	}
	return j.settings.DefaultParts
}

// mapped is the types of the pairs that the map stage gives.
func (j *job) mapped() types {
	if j.Streaming != nil && !j.Mapper.isSet() {
		return types{j.Streaming.InputKey, j.Streaming.InputValue}
	}
	return j.MapOut.yields()
}

func (j *job) drive(p *mr.Plan) error {
	data, kind, base := j.mapStage(p), j.mapped(), ""
	switch manyTasks := j.LinesPerTask > 0 || j.settings.Cutting.Apart; {
	case j.mapOnly && manyTasks && j.Streaming == nil:
		data, base = gather(data), "part-m"
	case j.mapOnly:
	case j.Streaming != nil && j.Streaming.Aggregate:
		data, kind = mr.MapTask(j.shuffle(data), j.aggregate), types{hadoop.Text, hadoop.Text}
	case j.Reducer.isSet():
		data, kind = mr.MapTask(j.shuffle(data), j.reduce), j.ReduceOut.yields()
	default:
		data = j.shuffle(data)
	}
	j.write(data, kind, base)
	return nil
}

// gather keeps pairs in input order, and puts those of many tasks into few files.
func gather(data pairs) pairs {
	numbered := mr.Map(data, func(t *mr.Task, p pair, emit func(int, pair)) error {
		emit(t.Index(), p)
		return nil
	})
	return mr.Map(numbered.GroupByKey().TotalOrder().Pairs(), func(_ *mr.Task, p mr.Pair[int, pair], emit func(mr.View, mr.View)) error {
		emit(p.Value.Key, p.Value.Value)
		return nil
	})
}

// partitioner returns nil for the engine's own hash of the whole key.
func (j *job) partitioner(ordered bool) func(mr.View, int) int {
	keyType := j.mapped().key
	switch {
	case j.Streaming != nil && j.Streaming.PartitionByFields:
		return func(key mr.View, parts int) int {
			if keyType != hadoop.Text {
				key, _ = keyType.AppendText(nil, key) // one that cannot be printed is not Shufflable
			}
			return j.Partition.Partition(key, parts)
		}
	case j.Streaming != nil:
		return func(key mr.View, parts int) int { return keyType.HashPartition(key, parts) }
	case len(j.Partition.Ranges) > 0:
		return func(key mr.View, parts int) int {
			fields, _ := j.Partition.Cut(key, j.Partition.Ranges[0])
			return bucket.HashPartition(fields, parts)
		}
	case ordered:
		return func(key mr.View, parts int) int { return bucket.HashPartition(key, parts) }
	}
	return nil
}

// shuffle returns the pairs by part, in order.
func (j *job) shuffle(data pairs) pairs {
	keyType := j.mapped().key
	signed := keyType == hadoop.Int || keyType == hadoop.Long
	partition := j.partitioner(len(j.Order.Ranges) > 0)
	if len(j.Order.Ranges) == 0 && !signed {
		return data.GroupByKey().PartitionBy(partition).Pairs()
	}
	// The key of these pairs is an order, and then the program's key.
	ordered := mr.MapWith(data, func(t *mr.Task) (mr.MapFunc[pair, pair, mr.View], error) {
		var order []byte
		return func(_ *mr.Task, p pair, emit func(pair, mr.View)) (err error) {
			if signed {
				order = append(order[:0], p.Key[0]^0x80)
			} else if order, err = j.Order.AppendOrder(order[:0], p.Key); err != nil {
				task.ThreadOf(t.Context()).Fail(fmt.Errorf("in the mapper's output, %w", err))
			}
			emit(pair{Key: order, Value: p.Key}, p.Value)
			return nil
		}, nil
	})
	sorted := ordered.GroupByKey().PartitionBy(func(key pair, parts int) int { return partition(key.Value, parts) }).Pairs()
	return mr.Map(sorted, func(_ *mr.Task, p mr.Pair[pair, mr.View], emit func(mr.View, mr.View)) error {
		emit(p.Key.Value, p.Value)
		return nil
	})
}

func (j *job) reduce(t *mr.Task, all iter.Seq[pair], emit func(mr.View, mr.View)) error {
	r := j.newRun(t, reducer, j.Reducer, j.ReduceOut.parser(emit))
	defer r.close()
	if j.parts() == 1 && j.Streaming == nil {
		r.start() // even a total of nothing is wanted
	}
	kind := j.mapped()
	for p := range all {
		if r.putPair(j.ReduceIn, kind, p.Key, p.Value); r.err != nil {
			break
		}
	}
	if err := r.finish(fmt.Sprint("part ", t.Index())); err != nil {
		r.thread.Fail(err)
	}
	return nil
}

func (r *run) putPair(p Protocol, kind types, key, value []byte) {
	var err error
	if r.input, err = p.append(r.input, kind, key, value); err != nil {
		r.thread.Reject(err)
	}
	r.fed()
}

func (j *job) aggregate(_ *mr.Task, all iter.Seq[pair], emit func(mr.View, mr.View)) (err error) {
	var current hadoop.Aggregator
	var key, id string
	report := func() {
		if current.Report != nil {
			emit(mr.View(id), mr.View(current.Report()))
		}
	}
	for p := range all {
		if current.Report == nil || key != string(p.Key) {
			report()
			key = string(p.Key)
			if current, id, err = hadoop.NewAggregator(key, j.Streaming.MaxUnique); err != nil {
				return err
			}
		}
		if err := current.Add(mem.String(p.Value)); err != nil {
			return fmt.Errorf("the value %.100q is not a number", []byte(p.Value))
		}
	}
	report()
	return nil
}
