//go:build unix

package apf

import (
	"flag"
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/apf/engine"
)

var speed = flag.Bool("speed", false, "time ratelab and Kubernetes on the same requests")

// TestSideBySide is a benchmark. It is written as a test because synctest, upstream's clock, runs only in tests.
func TestSideBySide(t *testing.T) {
	if !*speed {
		t.Skip("needs -speed")
	}
	const configs, requests, repeats = 8, 50_000, 20
	var theirs, ours time.Duration
	for seed := range uint64(configs) {
		tr := randomTrial(seed, requests)
		rejected := 0
		theirs += cpuTime(t, func() {
			for _, o := range runUpstream(t, tr) {
				if o.verdict != "served" {
					rejected += repeats
				}
			}
		})
		ours += cpuTime(t, func() {
			for range repeats {
				c, classes := classify(t, tr)
				replay(tr, c, classes, func(d *engine.Decision) {
					if d.Reason != engine.Served {
						rejected--
					}
				})
			}
		}) / repeats
		if rejected != 0 {
			t.Errorf("seed %d: the two rejected different numbers of requests", seed)
		}
	}
	const all = configs * requests
	fmt.Printf("BenchmarkAPF/by=kubernetes %d %d cpu-ns/request\n", all, theirs/all)
	fmt.Printf("BenchmarkAPF/by=ratelab %d %d cpu-ns/request\n", all*repeats, ours/all)
	t.Logf("ratelab is %.0f times as fast", float64(theirs)/float64(ours))
}

func cpuTime(t *testing.T, run func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			t.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	run()
	return used() - before
}
