//go:build unix

package recorder

import (
	"flag"
	"syscall"
	"testing"
	"time"
)

var speed = flag.Bool("speed", false, "measure ratelab and client-go on the same trials")

// TestSpeed is a benchmark. It has the form of a test because the virtual clock needs a testing.T.
func TestSpeed(t *testing.T) {
	if !*speed {
		t.Skip("it runs with -speed")
	}
	const seeds, repeats = 10, 30
	var ours, theirs time.Duration
	var events, replayed int
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		trial := newTrial(t, seed, eventsInTrial)
		events += len(trial.emitted)
		theirs += cpuTime(t, func() { throughClientGo(t, trial.emitted) })
		ours += cpuTime(t, func() {
			for range repeats {
				for range trial.traffic.Events { // this includes making the events
					replayed++
				}
			}
		})
	}
	if replayed != events*repeats {
		t.Fatalf("ratelab replayed %d events, and not %d", replayed, events*repeats)
	}
	t.Logf("CPU time for each event: client-go %v, ratelab %v; %.0f times as fast", theirs/time.Duration(events),
		ours/time.Duration(replayed), float64(theirs*repeats)/float64(ours))
}

func cpuTime(t *testing.T, work func()) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			t.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	work()
	return used() - before
}
