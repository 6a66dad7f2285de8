package tally

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A KeyDetail follows the one bucket or counter that matters most to a Result.
type KeyDetail struct {
	Limit int // in Result.Limits
	Key   string
	id    int32

	// The key's own events in the Result's bins, split by what this limit alone said.
	Events, Passed, Rejected Series

	// Remaining holds, by replica, the least that the key could still spend
	// within each Step from the timeline's start. Debt is negative.
	Remaining [][]float64
	Step      time.Duration
}

// AddKeyDetail sets the result's KeyDetail. A result with no limit in use gets none.
// It passes over the traffic once more, unless the run has already followed the key: see Candidate.WantsKeyDetail.
func AddKeyDetail(ctx context.Context, t *sim.Traffic, c Candidate, r *Result) error {
	limit := worstLimit(r)
	if limit < 0 || r.Profile() || c.Binding.Stepper != nil {
		return nil
	}
	key := r.Limits[limit].Top[0]
	if worst := r.Limits[limit].Worst; overshoot(r.Limits[limit]) > 0 {
		key = Key{Key: worst.Key, id: worst.id}
	}
	r.KeyDetail, r.followed = r.followedDetail(limit, key), nil
	if r.KeyDetail != nil {
		return nil
	}
	if r.attempts != nil {
		t = r.attempts
	}
	spec, within := groupOf(c.Binding, limit)
	r.KeyDetail = r.newKeyDetail(limit, key.id)
	newGroup := spec.New
	spec.New = func(replicas int) limiter.Group {
		return newKeyFollower(newGroup(replicas), spec.Limits, within, r.KeyDetail, &r.Timeline)
	}
	_, err := sim.Replay(ctx, t.SeenBy(c.Binding), r.Faults, []limiter.GroupSpec{spec})
	return err
}

func (r *Result) newKeyDetail(limit int, key int32) *KeyDetail {
	line := &r.Timeline
	span := time.Duration(line.End - line.Start)
	detail := &KeyDetail{
		Limit: limit, Key: r.Limits[limit].Limit.Keys.Names[key], id: key, Step: max(span, time.Second) / MaxBins,
		Events: line.newSeries(), Passed: line.newSeries(), Rejected: line.newSeries(),
	}
	steps := max(1, int(span/detail.Step))
	for range r.Replicas {
		detail.Remaining = append(detail.Remaining, slices.Repeat([]float64{math.Inf(1)}, steps))
	}
	return detail
}

// overshoot returns by how many times its allowance a limit's worst window ran over.
func overshoot(l LimitResult) float64 {
	if l.Worst == nil {
		return 0
	}
	return max(0, l.Worst.Multiple-1)
}

// worstLimit picks the limit that overshot the most, or else cost the most quiet
// events, or else rejected the most, or else came nearest to rejecting.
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
		score := []float64{overshoot(l), float64(l.Collateral), float64(l.Rejected), use}
		if slices.Compare(score, bestScore) > 0 {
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
