package sweep

import (
	"context"
	"runtime"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
)

// Rough sizes in bytes, which bound what one round holds.
const (
	roundBytes   = 192 << 20
	bucketBytes  = 256
	limitBytes   = 32 << 10 // its bitsets and its stage of the pipeline
	stepperBytes = 16 << 20 // its requests in flight
)

// A round is one pass over the traffic. It replays each distinct group of its
// points once, and joins their verdicts for each point.
type round struct {
	Setup
	groups  []limiter.GroupSpec
	firstOf map[string]int // by group ID: its first limit in Batch.Rejected
	limits  int
	bytes   int
	members []*member

	flows    []*client.Flow // by stream, if the traffic has clients
	onePoint bool           // the round's traffic holds only for its first point
}

// A member is a point while it is counted.
type member struct {
	*Point
	limits  []int   // in Batch.Rejected
	checked []int64 // rejections, by check
	skipped bool
}

func newRound(setup Setup) *round { return &round{Setup: setup, firstOf: map[string]int{}} }

func (r *round) full() bool { return r.bytes >= roundBytes || r.onePoint }

func (r *round) add(ctx context.Context, point *Point, binding *limiter.Binding) error {
	if err := r.followClients(ctx, binding); err != nil {
		return err
	}
	groups, err := client.Groups(r.Traffic, r.Faults, binding)
	if err != nil {
		return err
	}
	if binding.Stepper != nil {
		r.bytes += stepperBytes + bucketBytes*r.Traffic.Senders.Count
	}
	m := &member{Point: point, checked: make([]int64, len(r.Checks)), skipped: len(binding.Skipped) > 0}
	m.skipped = m.skipped || slices.ContainsFunc(binding.Findings,
		func(f limiter.Finding) bool { return f.VoidsChecks })
	m.Limits = make([]Rejections, 0, len(binding.Limits))
	for _, group := range groups {
		first, known := r.firstOf[group.ID]
		known = known && binding.Stepper == nil // no two points share a Stepper
		if !known {
			first, r.firstOf[group.ID] = r.limits, r.limits
			r.groups, r.limits = append(r.groups, group), r.limits+len(group.Limits)
		}
		for i, l := range group.Limits {
			m.limits, m.Limits = append(m.limits, first+i), append(m.Limits, Rejections{Name: l.Name})
			if !known {
				r.bytes += limitBytes + bucketBytes*len(l.Keys.Names)*r.Traffic.Replicas
			}
		}
	}
	if r.Traffic.HasTokens {
		m.Tokens = new(int64)
	}
	r.members = append(r.members, m)
	return nil
}

func (r *round) replay(ctx context.Context) error {
	const fewestToShare = 256 // below this, the groups keep the cores busy
	var joins []*join
	var sinks []sim.Sink
	for members := range slices.Chunk(r.members, max(fewestToShare, len(r.members)/runtime.GOMAXPROCS(0)+1)) {
		j := newJoin(r, members)
		joins, sinks = append(joins, j), append(sinks, j.add)
	}
	stats, err := sim.Replay(ctx, r.Traffic, r.Faults, r.groups, sinks...)
	if err != nil {
		return err
	}
	r.noteWorstWindows(stats)
	for _, j := range joins {
		for _, m := range j.members {
			j.finish(m, r)
		}
	}
	return nil
}
