package sim

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/ratelab/ratelab/limiter"
)

// Replay passes the traffic once through every group and then every sink, and
// returns the limits' statistics in the order of Batch.Rejected. The sinks do not
// see the events that only warm the buckets.
//
// The reader, each group and each sink is a stage of one pipeline. Stages work
// side by side on different batches, and each sees the batches in order, so
// the number of cores changes no result.
func Replay(
	ctx context.Context, t *Traffic, faults limiter.Faults, specs []limiter.GroupSpec, sinks ...Sink,
) ([]limiter.Stats, error) {
	counted := make([]Sink, len(sinks))
	for i, sink := range sinks {
		counted[i] = AfterWarmup(sink)
	}
	return ReplayWithWarmup(ctx, t, faults, specs, counted)
}

// AfterWarmup returns a sink that passes on only the batches that count.
func AfterWarmup(sink Sink) Sink {
	return func(b *Batch) error {
		if b.Warmup {
			return nil
		}
		return sink(b)
	}
}

// ReplayWithWarmup is Replay for sinks that see the warm-up too.
func ReplayWithWarmup(
	ctx context.Context, t *Traffic, faults limiter.Faults, specs []limiter.GroupSpec, sinks []Sink,
) ([]limiter.Stats, error) {
	var stages []Sink
	var groups []limiter.Group
	limits := 0
	for _, spec := range specs {
		group := spec.New(t.Replicas)
		groups = append(groups, group)
		stages = append(stages, DecideStage(group, NewFaultClock(faults, spec.Limits, t.Replicas), limits))
		limits += len(spec.Limits)
	}
	if err := pipeline(ctx, t, limits, append(stages, sinks...)); err != nil {
		return nil, err
	}
	var stats []limiter.Stats
	for _, group := range groups {
		stats = append(stats, group.Stats()...)
	}
	return stats, nil
}

// DecideStage returns the stage in which a group decides each batch. Its limits start at firstLimit in the batch.
func DecideStage(group limiter.Group, clock *FaultClock, firstLimit int) Sink {
	warm := false
	return func(b *Batch) error {
		if !b.Warmup && !warm {
			warm = true
			group.ClearStats()
		}
		rejected := b.Rejected[firstLimit:][:len(clock.limits)]
		for _, bits := range rejected {
			clear(bits)
		}
		clock.Cut(b.Events, func(from, to int, changed bool) {
			if changed {
				clock.apply(group)
			}
			group.Decide(b.Events[:to], from, rejected)
		})
		if late, ok := group.(LateGroup); ok {
			b.Decisions[firstLimit] = append(b.Decisions[firstLimit][:0], late.Decisions()...)
		}
		return nil
	}
}

func pipeline(ctx context.Context, t *Traffic, limits int, stages []Sink) error {
	inFlight := min(4*runtime.GOMAXPROCS(0), 2*len(stages)+2)
	tasks, ctx := errgroup.WithContext(ctx)
	var made []*Batch
	defer func() {
		for _, b := range made {
			b.Release()
		}
	}()
	first := make(chan *Batch, inFlight)
	last := first
	for _, stage := range stages {
		in, out := last, make(chan *Batch, inFlight)
		last = out
		tasks.Go(func() error {
			defer close(out)
			for b := range in {
				if err := stage(b); err != nil {
					return err
				}
				out <- b
			}
			return nil
		})
	}
	tasks.Go(func() error {
		defer close(first)
		fill := filler(t)
		for ctx.Err() == nil {
			var b *Batch
			if len(made) < inFlight {
				b = NewBatch(limits)
				made = append(made, b)
			} else {
				b = <-last
			}
			if b == nil {
				return nil // a stage failed, and reports why
			}
			fill(b)
			if len(b.Events) == 0 {
				return nil
			}
			first <- b
		}
		return ctx.Err()
	})
	return tasks.Wait()
}

// filler reads the traffic into batches, none of which straddles its start.
func filler(t *Traffic) func(*Batch) {
	read := t.Open()
	var held []limiter.Event
	return func(b *Batch) {
		events := b.Events[:BatchSize]
		n := copy(events, held)
		events, held = events[:n+read(events[n:])], nil
		b.Warmup = len(events) > 0 && events[0].At < t.Start
		if b.Warmup {
			end := FirstAt(events, 0, t.Start)
			events, held = events[:end], append(held, events[end:]...)
		}
		b.Events = events
	}
}
