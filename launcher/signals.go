package launcher

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/ringmr/ringmr/launcher/console"
)

var errSignalled = errors.New("stopped by a signal")

// watchSignals returns a context that ends at the first signal to stop, and one that ends at a
// second Ctrl-C. Other signals may come twice from a scheduler.
func watchSignals(out *console.Console) (stop, patience context.Context) {
	stop, stopNow := context.WithCancelCause(context.Background())
	patience, losePatience := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	// A hang-up stays ignored under nohup.
	signal.Notify(signals, slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGQUIT}, signal.Ignored)...)
	go func() {
		for s := range signals {
			if s == syscall.SIGINT && stop.Err() != nil {
				losePatience(errSignalled)
			} else if s == syscall.SIGINT {
				out.Note("saving the work so far; Ctrl-C again stops at once")
			}
			stopNow(errSignalled)
		}
	}()
	return stop, patience
}
