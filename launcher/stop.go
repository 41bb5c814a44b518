package launcher

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/net/wire"
)

// stopError is why a job was stopped.
type stopError struct {
	why string
	// outOfTime means that the allocation is ending, in this much time if that is known.
	outOfTime bool
	left      time.Duration
}

func (e *stopError) Error() string { return e.why }

// stopper gathers the reasons to stop.
type stopper struct {
	// stop ends at the first, and patience when there is to be no more saving.
	stop, patience        context.Context
	stopNow, losePatience context.CancelCauseFunc
}

// newStopper watches for signals. Only a second Ctrl-C cuts the saving short: others may come twice from a scheduler.
func newStopper(out *console.Console) *stopper {
	s := &stopper{}
	s.stop, s.stopNow = context.WithCancelCause(context.Background())
	s.patience, s.losePatience = context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	// A hang-up stays ignored under nohup.
	signal.Notify(signals, slices.DeleteFunc(append([]os.Signal{syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT}, proc.Warnings...), signal.Ignored)...)
	go func() {
		for got := range signals {
			if got == syscall.SIGINT && s.stop.Err() != nil {
				s.losePatience(nil)
			} else if got == syscall.SIGINT {
				out.Note("saving the work so far; Ctrl-C again stops at once")
			}
			s.heed(warning(got), nil)
		}
	}()
	return s
}

// warning takes the user's signals for what schedulers use them for.
func warning(s os.Signal) wire.Warned {
	return wire.Warned{OutOfTime: s == syscall.SIGUSR1 || s == syscall.SIGUSR2}
}

func (s *stopper) heed(w wire.Warned, lost error) {
	if lost != nil {
		s.losePatience(lost)
	}
	s.stopNow(&stopError{why: cmp.Or(w.Why, "stopped by a signal"), outOfTime: w.OutOfTime})
}

// watchClock stops the job in time for it to save. It asks again then, as a limit can be raised.
func (s *stopper) watchClock(scheduler starter.Scheduler) {
	for end := scheduler.End(); !end.IsZero(); {
		left := time.Until(end)
		margin := max(min(left/4, max(30*time.Second, min(left/50, 5*time.Minute))), 0)
		time.Sleep(left - margin)
		if later := scheduler.End(); later.Sub(end) > time.Minute {
			end = later
			continue
		}
		s.stopNow(&stopError{why: "stopped, as the allocation is about to end", outOfTime: true, left: margin})
		return
	}
}
