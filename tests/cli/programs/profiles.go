// profiles FOLDER: writes Go's own CPU, heap and mutex profiles of a load with recursion and inlining.
package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"sync"
)

var (
	lock sync.Mutex
	kept [][]byte
)

func allocate(size int) []byte { return make([]byte, size) }

//go:noinline
func store(depth int) {
	lock.Lock()
	defer lock.Unlock()
	kept = append(kept[:len(kept)%500], allocate(100*(depth+1)))
	json.Marshal([]any{map[string]any{"depth": []any{depth}}, kept[0]})
	runtime.Gosched() // So that the others find the lock taken, also on one CPU.
}

//go:noinline
func walk(depth int) {
	store(depth)
	if depth%3 == 1 {
		walk(depth - 1)
	} else if depth > 0 {
		visit(depth)
	}
}

func visit(depth int) { walk(depth - 1) }

func create(name string) *os.File {
	file, err := os.Create(filepath.Join(os.Args[1], name+".pb.gz"))
	check(err)
	return file
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	runtime.MemProfileRate = 4096
	runtime.SetMutexProfileFraction(2)
	check(pprof.StartCPUProfile(create("cpu")))
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for round := 0; round < 4000; round++ {
				walk(8)
			}
		}()
	}
	group.Wait()
	pprof.StopCPUProfile()
	runtime.GC()
	for _, name := range []string{"heap", "mutex"} {
		check(pprof.Lookup(name).WriteTo(create(name), 0))
	}
}
