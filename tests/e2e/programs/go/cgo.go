package main

// void c_outer(void);
// void c_leaf(void);
import "C"

//export callback
func callback() {
	sink += deepen(200) // Moves the goroutine's stack.
	reuseOldStack()
	C.c_leaf()
}

// A new goroutine writes over the stack that another has just left.
func reuseOldStack() {
	done := make(chan int)
	for i := 0; i < 8; i++ {
		go func() { done <- deepen(1) }()
	}
	for i := 0; i < 8; i++ {
		<-done
	}
}

func callC(done chan bool) {
	C.c_outer()
	done <- true
}

func init() {
	workloads["cgo"] = func() {
		done := make(chan bool)
		go callC(done)
		<-done
	}
}
