package tally

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A KeyDetail follows the one bucket or counter that matters most to a Result.
type KeyDetail struct {
	Limit int // in Result.Limits
	Key   string

	// The key's own events in the Result's bins, split by what this limit alone said.
	Events, Passed, Rejected Series

	// Remaining holds, by replica, the least that the key could still spend
	// within each Step from the timeline's start. Debt is negative.
	Remaining [][]float64
	Step      time.Duration
}

// The level is sampled this often for each of its steps.
const samplesPerStep = 32

// AddKeyDetail sets the result's Focus by one more pass over the traffic. A result with no limit in use gets none.
func AddKeyDetail(ctx context.Context, t *sim.Traffic, c Candidate, r *Result) error {
	limit := worstLimit(r)
	if limit < 0 || r.Profile() || c.Binding.Stepper != nil {
		return nil
	}
	if r.attempts != nil {
		t = r.attempts
	}
	key, line := r.Limits[limit].Top[0], &r.Timeline
	if worst := r.Limits[limit].Worst; overshoot(r.Limits[limit]) > 0 {
		key = Key{Key: worst.Key, id: worst.id}
	}
	focus := &KeyDetail{
		Limit: limit, Key: key.Key, Events: line.newSeries(), Passed: line.newSeries(), Rejected: line.newSeries(),
		Step: max(t.End-t.Start, time.Second) / MaxBins,
	}
	spec, within := groupOf(c.Binding, limit)
	keyOf := spec.Limits[within].Keys.Of
	gauge := &levelSampler{Group: spec.New(t.Replicas), focus: focus, limit: within, key: key.id, start: t.Start, next: t.Start, end: t.End}
	for range t.Replicas {
		focus.Remaining = append(focus.Remaining, slices.Repeat([]float64{math.Inf(1)}, max(1, int((t.End-t.Start)/focus.Step))))
	}
	spec.New = func(int) limiter.Group { return gauge }

	var now second
	_, err := sim.Replay(ctx, t.SeenBy(c.Binding), r.Faults, []limiter.GroupSpec{spec}, func(b *sim.Batch) error {
		for i := range b.Events {
			event := &b.Events[i]
			if keyOf[event.Sender] != key.id || !event.Reaches() {
				continue
			}
			if event.At >= now.end {
				now = line.secondOf(event.At)
			}
			refused := bitset.Bit(b.Rejected[within].Has(i))
			focus.Events.add(now, 1)
			focus.Passed.add(now, 1-refused)
			focus.Rejected.add(now, refused)
		}
		return nil
	})
	r.KeyDetail = focus
	return err
}

// overshoot returns by how many times its allowance a limit's worst window ran over.
func overshoot(l LimitResult) float64 {
	if l.Worst == nil {
		return 0
	}
	return max(0, l.Worst.Multiple-1)
}

// worstLimit picks the limit that overshot the most, or else cost the most quiet
// events, or else refused the most, or else came nearest to refusing.
func worstLimit(r *Result) int {
	span := time.Duration(r.Timeline.End - r.Timeline.Start).Seconds()
	best, bestScore := -1, []float64{}
	for i, l := range r.Limits {
		if len(l.Top) == 0 {
			continue
		}
		use := float64(l.Top[0].Events) / max(1, l.Limit.Capacity+l.Limit.PerSecond*span)
		if l.Worst != nil {
			use = l.Worst.Multiple
		}
		if score := []float64{overshoot(l), float64(l.Collateral), float64(l.Rejected), use}; slices.Compare(score, bestScore) > 0 {
			best, bestScore = i, score
		}
	}
	return best
}

func groupOf(binding *limiter.Binding, limit int) (spec limiter.GroupSpec, within int) {
	for _, spec = range binding.Groups {
		if limit < len(spec.Limits) {
			break
		}
		limit -= len(spec.Limits)
	}
	return spec, limit
}

// A levelSampler is a Group that samples one key's level as time passes.
type levelSampler struct {
	limiter.Group
	focus            *KeyDetail
	limit            int
	key              int32
	start, next, end time.Duration
}

func (g *levelSampler) Decide(events []limiter.Event, first int, refused []bitset.Bits) {
	for first < len(events) {
		g.sampleUntil(events[first].At)
		to := sim.FirstAt(events, first, g.next)
		// Where events are few or come in a clump, sample after each instant: a dip may be brief.
		if to-first <= samplesPerStep || events[first].At == events[first+samplesPerStep].At {
			to = sim.FirstAt(events, first, events[first].At+1)
		}
		g.Group.Decide(events[:to], first, refused)
		if last := &events[to-1]; last.At >= g.start {
			g.sample(last.At)
		}
		first = to
	}
}

func (g *levelSampler) Reset(at time.Duration, limit, replica int) {
	g.sampleUntil(at - 1)
	g.Group.Reset(at, limit, replica)
}

func (g *levelSampler) Stats() []limiter.Stats {
	g.sampleUntil(g.end)
	return g.Group.Stats()
}

func (g *levelSampler) sampleUntil(at time.Duration) {
	for ; g.next <= at; g.next += g.focus.Step/samplesPerStep + 1 {
		g.sample(g.next)
	}
}

func (g *levelSampler) sample(at time.Duration) {
	for replica, levels := range g.focus.Remaining {
		step := min(int((at-g.start)/g.focus.Step), len(levels)-1)
		levels[step] = min(levels[step], g.Remaining(at, g.limit, replica, g.key))
	}
}
