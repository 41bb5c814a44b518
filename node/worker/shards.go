package worker

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/spill"
	"github.com/ringmr/ringmr/net/blocks"
)

// shards keeps those of other containers' output, in scratch.
type shards struct {
	space *scratch.Space

	mu     sync.Mutex
	stages map[int]*shardSet
}

// shardSet is a stage's. It has as many files as there were uploads at once.
type shardSet struct {
	idle   []*spill.File
	byName map[string]shard
}

type shard struct {
	file       *spill.File
	start, end int64
}

func shardName(stage, protection int) string { return fmt.Sprint(stage, ".", protection) }

func stageOf(name string) int {
	text, _, _ := strings.Cut(name, ".")
	stage, _ := strconv.Atoi(text) // there is no stage 0
	return stage
}

type shardWriter struct {
	shard
	shards *shards
	set    *shardSet
	name   string
}

func (s *shards) create(name string) (io.WriteCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &shardWriter{shards: s, set: s.stages[stageOf(name)], name: name}
	if w.set == nil {
		w.set = &shardSet{byName: map[string]shard{}}
		s.stages[stageOf(name)] = w.set
	}
	if n := len(w.set.idle); n > 0 {
		w.file, w.set.idle = w.set.idle[n-1], w.set.idle[:n-1]
	} else {
		w.file = spill.NewFile(s.space)
	}
	w.start = w.file.Offset()
	return w, nil
}

func (w *shardWriter) Write(p []byte) (int, error) { return w.file.Write(p) }

func (w *shardWriter) Close() error {
	w.end = w.file.Offset()
	err := w.file.Flush()
	w.shards.mu.Lock()
	defer w.shards.mu.Unlock()
	if w.shards.stages[stageOf(w.name)] != w.set {
		w.file.Close()
	}
	w.set.idle, w.set.byName[w.name] = append(w.set.idle, w.file), w.shard
	return err
}

func (s *shards) open(r blocks.Stretch) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if set := s.stages[stageOf(r.Path)]; set != nil {
		if held, ok := set.byName[r.Path]; ok && r.Offset >= 0 && r.Length >= 0 && r.Length == held.end-held.start-r.Offset {
			return io.NopCloser(held.file.Open(held.start+r.Offset, held.end)), nil
		}
	}
	return nil, fmt.Errorf("no shard %q of that size is held here", r.Path)
}

func (s *shards) drop(stage int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if set := s.stages[stage]; set != nil {
		for _, file := range set.idle {
			file.Close()
		}
	}
	delete(s.stages, stage)
}
