package bench

import (
	"testing"

	"github.com/ratelab/ratelab/bench/workloads"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

// forEachWorkload runs a sub-benchmark for each workload, with the path of its file.
func forEachWorkload(b *testing.B, run func(b *testing.B, path string)) {
	for _, name := range workloads.Names {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			run(b, "workloads/"+name+".yaml")
		})
	}
}

func mustLoadWorkload(b *testing.B, path string) (*sim.Traffic, eventlimit.Policy) {
	traffic, limits, err := workloads.Load(path)
	if err != nil {
		b.Fatal(err)
	}
	return traffic, limits
}

func reportPerEvent(b *testing.B, eventsPerOp int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(eventsPerOp), "ns/event")
}

// BenchmarkRun goes from a scenario's file to its Result, on all cores.
func BenchmarkRun(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, path string) {
		var results []*tally.Result
		for b.Loop() {
			traffic, limits := mustLoadWorkload(b, path)
			candidate, err := tally.Bind(traffic, "limits", limits)
			if err != nil {
				b.Fatal(err)
			}
			results, err = tally.Run(b.Context(), traffic, limiter.Faults{}, []tally.Candidate{candidate})
			if err != nil {
				b.Fatal(err)
			}
		}
		reportPerEvent(b, int(results[0].Events))
	})
}

// BenchmarkGenerate makes a workload's events and drops them.
func BenchmarkGenerate(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, path string) {
		traffic, _ := mustLoadWorkload(b, path)
		batch, events := make([]limiter.Event, sim.BatchSize), 0
		for b.Loop() {
			read := traffic.Open()
			for n := read(batch); n > 0; n = read(batch) {
				events += n
			}
		}
		reportPerEvent(b, events/b.N)
	})
}
