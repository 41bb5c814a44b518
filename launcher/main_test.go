package launcher_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ringmr/ringmr/core/jobs"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

// TestMain lets the test binary be mrlaunch, so that the race detector sees every process.
func TestMain(m *testing.M) {
	mrlaunch := func() {
		launcher.Main(append(jobs.All(), mr.NewJob("random", randomJob), mr.NewJob("misbehave", misbehave))...)
	}
	if len(os.Args) >= 2 && strings.HasPrefix(os.Args[1], "--ringmr-") {
		mrlaunch()
	}
	if err := os.Setenv("GORACE", raceOptions); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"mrlaunch": mrlaunch})
}

const raceOptions = "halt_on_error=1 atexit_sleep_ms=0"

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", raceOptions)
			env.Defer(func() { _ = exec.Command("mrlaunch", "down", env.WorkDir+"/cluster.toml").Run() }) // if a script has failed
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS ARGUMENTS... runs mrlaunch.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				status := 0
				if exit, ok := errors.AsType[*exec.ExitError](ts.Exec("mrlaunch", args[1:]...)); ok {
					status = exit.ExitCode()
				}
				if strconv.Itoa(status) != args[0] {
					ts.Fatalf("exit status %d", status)
				}
			},
		},
	})
}

// misbehave does what each line of its input says.
func misbehave(p *mr.Plan) error {
	fmt.Println("the driver prints")
	if mr.Arg(p, "driver_panics", false) {
		panic("in disarray")
	}
	mr.Map(mr.Lines(p), func(t *mr.Task, line string, emit func(string, mr.None)) error {
		switch verb, rest, _ := strings.Cut(line, " "); verb {
		case "print":
			fmt.Println("printed \x1b[31m" + rest)
			t.Logf("logged %s", rest)
			t.Counter("prints").Add(1)
		case "panic":
			panic(rest)
		case "exit":
			os.Exit(7)
		case "fail":
			return errors.New("\x1b]0;" + rest)
		case "hang":
			if os.Mkdir(p.Path("hung"), 0o700) == nil {
				time.Sleep(time.Hour)
			}
		case "signal":
			_ = syscall.Kill(os.Getppid(), syscall.SIGTERM)
			<-t.Context().Done()
		}
		emit(line, mr.None{})
		return nil
	}).WriteText()
	return nil
}
