package worker

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
)

// maxSyncing is how many of a container's files may wait for the disk at once.
const maxSyncing = 64

func (e *env) CreateOutput(name string) (io.WriteCloser, error) {
	e.mu.Lock()
	e.unfinished[name] = make(chan error, 1)
	e.mu.Unlock()
	return e.create(e.ctx, path.Join(commit.AttemptsDir, name))
}

// FinishOutput lets the thread start its next task meanwhile.
func (e *env) FinishOutput(name string, finish func() error) {
	e.mu.Lock()
	synced := e.unfinished[name]
	e.mu.Unlock()
	e.syncing <- struct{}{}
	go func() {
		synced <- finish()
		<-e.syncing
	}()
}

// create opens a file in the run's directory, which is safe once it is closed.
func (e *env) create(ctx context.Context, name string) (io.WriteCloser, error) {
	if !e.seesOutput {
		return e.client.Upload(ctx, e.start.Job.Server, name)
	}
	return commit.RunDir(e.start.Job.Run).Create(name)
}

// handIn reports an attempt as done, and later its files as synced.
func (e *env) handIn(attempt int, result task.Result) {
	if !e.seesOutput {
		result.Counters[counter.RemoteOutputBytes] = result.Counters[counter.OutputBytes]
	}
	if e.link.Send(wire.Done{Attempt: attempt, Result: result, FetchedFrom: e.fetchedFrom.Drain()}); len(result.Files) == 0 {
		return
	}
	go func() {
		message := wire.Synced{Attempt: attempt}
		for _, staged := range result.Files {
			e.mu.Lock()
			synced := e.unfinished[staged.Temporary]
			delete(e.unfinished, staged.Temporary)
			e.mu.Unlock()
			if err := <-synced; err != nil {
				message.Error = err.Error()
			}
		}
		e.link.Send(message)
	}()
}

// removeUnfinished frees the space of a failed attempt's files, or of all when the
// launcher may have been killed.
func (e *env) removeUnfinished(prefix string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name := range e.unfinished {
		if strings.HasPrefix(name, prefix) {
			_ = os.Remove(filepath.Join(e.start.Job.Run, commit.AttemptsDir, name)) // or else the launcher or the next run does
		}
	}
}
