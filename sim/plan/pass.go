package plan

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A reader learns something from whole passes over the traffic, warm-up included.
type reader interface {
	read(events []limiter.Event)
	// again ends a pass, and reports whether the reader needs another.
	again() bool
}

// readOnce makes one pass, with the readers side by side, and returns those that need another.
func readOnce(ctx context.Context, t *sim.Traffic, readers []reader) ([]reader, error) {
	var sinks []sim.Sink
	for _, r := range readers {
		sinks = append(sinks, func(b *sim.Batch) error {
			r.read(b.Events)
			return nil
		})
	}
	if _, err := sim.Replay(ctx, withWarmup(t), limiter.Faults{}, nil, sinks...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(readers), func(r reader) bool { return !r.again() }), nil
}

// readAll makes passes until no reader needs another.
func readAll(ctx context.Context, t *sim.Traffic, readers []reader) (err error) {
	for len(readers) > 0 && err == nil {
		readers, err = readOnce(ctx, t, readers)
	}
	return err
}

// withWarmup returns the traffic with no event hidden from a replay's sinks.
func withWarmup(t *sim.Traffic) *sim.Traffic {
	whole := *t
	whole.Start = 0
	return &whole
}

// onOneReplica returns the traffic as it is after a failover.
func onOneReplica(t *sim.Traffic) *sim.Traffic {
	if t.Replicas == 1 {
		return t
	}
	merged := t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				events[i].Replica = 0
			}
		}
	})
	merged.Replicas = 1
	return merged
}

// since drops the events that come before a time.
func since(events []limiter.Event, at time.Duration) []limiter.Event {
	return events[sort.Search(len(events), func(i int) bool { return events[i].At >= at }):]
}
