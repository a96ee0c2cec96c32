// Usage: chain WORKLOAD DURATION
//
// Runs one workload, whose stacks are known, for that much CPU time.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink int
var kept [64][]byte
var workloads = map[string]func(){"chain": outer, "clock": readClock, "runtime": strainRuntime}

// Has no frame, so the frame pointer would hide its caller.
//
//go:noinline
func leaf(x int) int {
	for i := 0; i < 3; i++ {
		x = x*x + 1
	}
	return x
}

// Is short, so that many samples are in its prologue.
//
//go:noinline
func inner(x int) int { return leaf(x) + 1 }

func inlined(x int) int {
	return inner(x) // calls inner
}

//go:noinline
func outer() {
	for i := 0; i < 1000000; i++ {
		sink += inlined(i) // calls inlined
	}
}

// The vDSO runs on the thread's own stack.
//
//go:noinline
func readClock() {
	for i := 0; i < 100000; i++ {
		sink += time.Now().Nanosecond()
	}
}

//go:noinline
func deepen(depth int) int {
	var room [1024]byte
	if depth > 0 {
		room[depth] = byte(deepen(depth - 1))
	}
	return int(room[sink&1023])
}

// Growing stacks, the collector, the scheduler and signals.
func strainRuntime() {
	done := make(chan int)
	go func() { done <- deepen(100) }()
	for i := range kept {
		kept[i] = make([]byte, 40000)
		runtime.Gosched()
		syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGURG)
	}
	<-done
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	work := workloads[os.Args[1]]
	duration, _ := time.ParseDuration(os.Args[2])
	for cpuTime() < duration {
		work()
	}
}
