// Package launcher makes a program a whole mrlaunch for its own jobs:
//
//	func main() { launcher.Main(mr.NewJob("words", countWords)) }
//
// The program then takes the same command line as mrlaunch, and starts copies of
// itself as the daemons and the workers.
package launcher

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/ringmr/ringmr/bench/tuner"
	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/launcher/ssh"
	"github.com/ringmr/ringmr/launcher/standing"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
	"github.com/ringmr/ringmr/node/worker"
)

// Main runs the command line with the given jobs, and exits. Whatever the program
// does before calling it, it does on every host.
func Main(jobs ...mr.Job) {
	// Whatever users' code prints stays out of the link and of --json.
	stdout := os.Stdout
	os.Stdout = os.Stderr
	// A closed pipe then fails a write, and does not prevent clearing up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	switch arguments := os.Args[1:]; {
	case len(arguments) == 1 && arguments[0] == node.WorkerArgument:
		exit(serveWorker(jobs))
	case len(arguments) == 1 && arguments[0] == node.MasterArgument:
		exit(serveMaster(jobs))
	case len(arguments) == 1 && arguments[0] == ssh.DaemonArgument:
		exit(serveLogin(stdout))
	case len(arguments) >= 2 && arguments[0] == pool.JoinArgument:
		exit(serveAllocation(arguments[1], cmp.Or(arguments[2:]...)))
	case len(arguments) == 2 && arguments[0] == standing.ManagerArgument:
		exit(standing.Serve(arguments[1], console.New(os.Stderr, false), stdout))
	default:
		os.Exit(obey(arguments, jobs, stdout))
	}
}

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(statusFailed)
	}
	os.Exit(statusDone)
}

func containerLink() (*wire.Link, error) {
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0) // or else ps shows "exe"
	return node.OpenLink(node.ContainerLink)
}

func serveWorker(jobs []mr.Job) error {
	link, err := containerLink()
	if err != nil {
		return err
	}
	return worker.Serve(link, append(jobs, command.Job, tuner.Job))
}
