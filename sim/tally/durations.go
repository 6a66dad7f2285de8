package tally

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// DependsOnDurations reports whether the verdicts change with how long requests take, which a recording
// shows only for the load and the config that it was made under.
func (r *Result) DependsOnDurations() bool { return len(r.Kind.DurationFactors) > 0 }

// checkDurations returns the findings on whether the traffic's latencies can be relied on.
func checkDurations(t *sim.Traffic) (findings []limiter.Finding) {
	throttled := sim.Throttled()
	alreadySaid := slices.ContainsFunc(t.Findings, func(f limiter.Finding) bool { return f.Rule == throttled.Rule })
	wasRejected := func(e *limiter.Event) bool { return e.Observed == limiter.Rejected }
	if t.HasVerdicts && !alreadySaid && hasEvent(t, wasRejected) {
		findings = append(findings, throttled)
	}
	if !hasEvent(t, func(e *limiter.Event) bool { return e.Latency > 0 }) {
		findings = append(findings, limiter.Finding{
			Rule: "no-latency", Headline: limiter.AmongCaveats, VoidsChecks: true,
			Caveat: "No request has a latency, so this shows nothing about load.",
			Message: "No request has a latency, so each ends as it starts, and the replay shows nothing about load. " +
				"Give the streams a latency, or the trace a latency column.",
		})
	}
	return findings
}

func hasEvent(t *sim.Traffic, test func(*limiter.Event) bool) bool {
	for event := range t.Events {
		if test(event) {
			return true
		}
	}
	return false
}

// addRejectedRange replays a recording with its latencies scaled by each of the kind's DurationFactors.
func addRejectedRange(ctx context.Context, t *sim.Traffic, binding *limiter.Binding, r *Result) error {
	factors := binding.Kind.DurationFactors
	if !t.Senders.FromTrace || binding.Stepper == nil {
		return nil
	}
	rejected := make([]int64, len(factors))
	var replays errgroup.Group
	for i, factor := range factors {
		replays.Go(func() error {
			rejected[i] = rejectedWhenScaled(ctx, t.SeenBy(binding), binding.Stepper, factor)
			return ctx.Err()
		})
	}
	if err := replays.Wait(); err != nil {
		return err
	}
	// Shorter requests do not always mean fewer rejections, so the range also covers the prediction itself.
	r.RejectedRange = &[2]int64{r.Rejected, r.Rejected}
	for _, n := range rejected {
		r.RejectedRange = &[2]int64{min(n, r.RejectedRange[0]), max(n, r.RejectedRange[1])}
	}
	return nil
}

// rejectedWhenScaled needs only a count, so it drives the limiter itself and skips the rest of a replay.
func rejectedWhenScaled(ctx context.Context, t *sim.Traffic, spec *limiter.StepperSpec, factor float64) (n int64) {
	const warmup, counted = 0, 1 // the IDs of requests
	stepper := spec.New(t.Replicas, t.Origin)
	collect := func() {
		for _, d := range stepper.Decisions() {
			if d.Limit != limiter.NotRejected && d.ID == counted {
				n++
			}
		}
	}
	read, buf := t.Open(), make([]limiter.Event, 1024)
	for size := read(buf); size > 0 && ctx.Err() == nil; size = read(buf) {
		for i := range buf[:size] {
			event, id := &buf[i], int32(counted)
			if event.At < t.Start {
				id = warmup
			}
			if event.Reaches() {
				event.Latency = time.Duration(min(float64(event.Latency)*factor, float64(sim.MaxDuration)))
				stepper.Arrive(id, event)
				collect()
			}
		}
	}
	stepper.Advance(limiter.Forever)
	collect()
	return n
}
