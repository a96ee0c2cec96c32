// A program whose hot calls are known: one through an interface to a value's method, and one from an
// inlined function to one that is too large to inline without a profile.
package main

import "syscall"

type Shape interface{ Area(x uint64) uint64 }

type Square struct{ a, b uint64 }

func (s Square) Area(x uint64) uint64 { return x/s.a + x%s.b }

type Unused struct{ a, b uint64 }

func (u Unused) Area(x uint64) uint64 { return u.a + u.b }

var shapes = []Shape{Square{3, 1 << 40}, Unused{1, 2}}

func scramble(x uint64) uint64 {
	x = (x ^ x>>3) * (x | 3)
	x = (x ^ x>>5) * (x | 5)
	x = (x ^ x>>7) * (x | 7)
	x = (x ^ x>>9) * (x | 9)
	x = (x ^ x>>11) * (x | 11)
	x = (x ^ x>>13) * (x | 13)
	x = (x ^ x>>15) * (x | 15)
	x = (x ^ x>>17) * (x | 17)
	return x + 1
}

func step(x uint64) uint64 {
	return scramble(x)
}

//go:noinline
func work(shape Shape, x uint64) uint64 {
	for i := 0; i < 10000; i++ {
		x = step(x)
		x += shape.Area(x)
	}
	return x
}

func main() {
	var usage syscall.Rusage
	for x := uint64(1); usage.Utime.Sec < 1; syscall.Getrusage(syscall.RUSAGE_SELF, &usage) {
		x = work(shapes[0], x)
	}
}
