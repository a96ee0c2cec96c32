// The shop's exchange rates. /flag/NAME switches a feature on, and /flag/ switches it off.
package main

import (
	"fmt"
	"log"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

var flag atomic.Value

//go:noinline
func recomputeRates(rounds int) float64 {
	rate := 1.0
	for i := 0; i < rounds; i++ {
		rate = math.Sqrt(rate + float64(i))
	}
	return rate
}

func serve(reply http.ResponseWriter, request *http.Request) {
	if strings.HasPrefix(request.URL.Path, "/flag/") {
		flag.Store(strings.TrimPrefix(request.URL.Path, "/flag/"))
	}
	rounds := 10_000
	switch flag.Load() {
	case "recompute":
		rounds = 2_000_000
	case "slow":
		time.Sleep(200 * time.Millisecond)
	}
	fmt.Fprint(reply, recomputeRates(rounds))
}

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:8004", http.HandlerFunc(serve)))
}
