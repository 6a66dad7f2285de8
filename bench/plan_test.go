package bench

import (
	"testing"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/buckets"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/sweep"
)

// BenchmarkPlan sizes all four types and proves them. Compare its ns/event with BenchmarkRun's.
func BenchmarkPlan(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, path string) {
		var p *buckets.Plan
		for b.Loop() {
			traffic, limits := mustLoadWorkload(b, path)
			var err error
			options := buckets.Options{Types: eventlimit.Types, Headroom: sizing.DefaultHeadroom}
			p, err = buckets.Make(b.Context(), traffic, limits, options)
			if err != nil {
				b.Fatal(err)
			}
		}
		reportPerEvent(b, int(p.Proof.Events))
	})
}

// BenchmarkSweep replays a 20 x 20 grid around the workloads' own limits.
func BenchmarkSweep(b *testing.B) {
	axes, err := sweep.ParseAxes([]string{"Server.qps=500:10000:500", "Namespace.qps=5:100:5"})
	if err != nil {
		b.Fatal(err)
	}
	axes[0].Limit, axes[1].Limit = true, true
	forEachWorkload(b, func(b *testing.B, path string) {
		var s *sweep.Sweep
		for b.Loop() {
			traffic, limits := mustLoadWorkload(b, path)
			s, err = sweep.Vary(b.Context(), axes, func(map[string]float64) (sweep.Setup, error) {
				return sweep.Setup{Traffic: traffic, Config: "limits", Policy: limits}, nil
			})
			if err != nil {
				b.Fatal(err)
			}
		}
		reportPerEvent(b, int(s.Points[0].Events))
	})
}
