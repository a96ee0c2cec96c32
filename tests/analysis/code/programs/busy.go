// Writes a CPU profile of itself to standard output.
package main

import (
	"os"
	"runtime/pprof"
	"time"
)

//go:noinline
func work(x uint64) uint64 {
	for i := uint64(0); i < 1000000; i++ {
		x = x*x + i // hot line
	}
	return x
}

func main() {
	if pprof.StartCPUProfile(os.Stdout) != nil {
		os.Exit(1)
	}
	for x, start := uint64(1), time.Now(); time.Since(start) < 500*time.Millisecond; {
		x = work(x)
	}
	pprof.StopCPUProfile()
}
