package bench

import (
	"testing"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// firstEvents returns enough of a workload to drain its buckets and fill its caches many times over.
func firstEvents(traffic *sim.Traffic) []limiter.Event {
	events := make([]limiter.Event, 1<<19)
	return events[:traffic.Open()(events)]
}

// BenchmarkLimit times each limit alone, as a replay drives it, on one core.
func BenchmarkLimit(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, path string) {
		traffic, limits := mustLoadWorkload(b, path)
		binding, err := limits.Bind(traffic.Senders)
		if err != nil {
			b.Fatal(err)
		}
		events := firstEvents(traffic)
		rejected := []bitset.Bits{bitset.New(len(events))}
		for _, group := range binding.Groups {
			b.Run(group.Limits[0].Name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					group.New(1).Decide(events, 0, rejected)
				}
				reportPerEvent(b, len(events))
			})
		}
	})
}

// BenchmarkEnforcer times all four limits as a Go program uses them: one event at a time, keyed by strings.
func BenchmarkEnforcer(b *testing.B) {
	forEachWorkload(b, func(b *testing.B, path string) {
		traffic, limits := mustLoadWorkload(b, path)
		senders := make([]map[string]string, traffic.Senders.Count)
		for sender := range senders {
			senders[sender] = map[string]string{}
			for name, column := range traffic.Senders.Columns {
				if value, set := column.Value(int32(sender)); set {
					senders[sender][name] = value
				}
			}
		}
		events := firstEvents(traffic)[:1<<16]
		for b.Loop() {
			enforcer, err := eventlimit.NewEnforcer(limits...)
			if err != nil {
				b.Fatal(err)
			}
			for _, event := range events {
				enforcer.Decide(event.At, senders[event.Sender])
			}
		}
		reportPerEvent(b, len(events))
	})
}
