package worker

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
)

// profileVariable, if set, names the directory in which each container leaves its profiles.
const profileVariable = "RINGMR_PROFILE"

// startProfiles returns what writes them.
func startProfiles() (end func() error, err error) {
	dir := os.Getenv(profileVariable)
	if dir == "" {
		return func() error { return nil }, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%s: %w", profileVariable, err)
	}
	files := map[string]*os.File{}
	for _, kind := range []string{"cpu", "mutex", "block"} {
		if files[kind], err = os.Create(filepath.Join(dir, fmt.Sprintf("%s-%d.pprof", kind, os.Getpid()))); err != nil {
			return nil, fmt.Errorf("%s: %w", profileVariable, err)
		}
	}
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	return func() (err error) {
		pprof.StopCPUProfile()
		for kind, file := range files {
			if profile := pprof.Lookup(kind); profile != nil {
				err = errors.Join(err, profile.WriteTo(file, 0))
			}
			err = errors.Join(err, file.Close())
		}
		return err
	}, pprof.StartCPUProfile(files["cpu"])
}
