package sizing

import (
	"context"
	"slices"
	"sort"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Reader learns something from whole passes over the traffic, warm-up included.
type Reader interface {
	Read(events []limiter.Event)
	// Again ends a pass, and reports whether the reader needs another.
	Again() bool
}

// ReadOnce makes one pass, with the readers side by side, and returns those that need another.
func ReadOnce(ctx context.Context, t *sim.Traffic, readers []Reader) ([]Reader, error) {
	var sinks []sim.Sink
	for _, r := range readers {
		sinks = append(sinks, func(b *sim.Batch) error {
			r.Read(b.Events)
			return nil
		})
	}
	if _, err := sim.Replay(ctx, WithWarmup(t), limiter.Faults{}, nil, sinks...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(readers), func(r Reader) bool { return !r.Again() }), nil
}

// ReadAll makes passes until no reader needs another.
func ReadAll(ctx context.Context, t *sim.Traffic, readers ...Reader) (err error) {
	for len(readers) > 0 && err == nil {
		readers, err = ReadOnce(ctx, t, readers)
	}
	return err
}

// WithWarmup returns the traffic with no event hidden from a replay's sinks.
func WithWarmup(t *sim.Traffic) *sim.Traffic {
	whole := *t
	whole.Start = 0
	return &whole
}

// EditEach returns the traffic with each event changed as it is read.
func EditEach(t *sim.Traffic, edit func(*limiter.Event)) *sim.Traffic {
	return t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				edit(&events[i])
			}
		}
	})
}

// OnOneReplica returns the traffic as it is after a failover.
func OnOneReplica(t *sim.Traffic) *sim.Traffic {
	if t.Replicas == 1 {
		return t
	}
	merged := EditEach(t, func(e *limiter.Event) { e.Replica = 0 })
	merged.Replicas = 1
	return merged
}

// Since drops the events that come before a time.
func Since(events []limiter.Event, at time.Duration) []limiter.Event {
	return events[sort.Search(len(events), func(i int) bool { return events[i].At >= at }):]
}
