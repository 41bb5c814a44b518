// Command mrbench times ringmr beside its peers. `make bench` runs it.
package main

import (
	"os"

	"github.com/alecthomas/kong"

	"github.com/ringmr/ringmr/bench"
)

func main() {
	var suite bench.Suite
	kong.Parse(&suite).FatalIfErrorf(suite.Run(os.Stdout))
}
