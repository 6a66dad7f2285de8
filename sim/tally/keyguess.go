package tally

import (
	"context"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Which key a plot shows is known only at the end of a run, and generating a long scenario again would take half
// as long as the run. So the run follows the keys that are likely to be chosen. If none is, there is a second replay.

const (
	// trialEvents is how much of a scenario's peak is replayed first, to see which keys stand out.
	trialEvents = 1 << 17
	mostGuesses = 8
	// alike is how near in their counts two keys must be to stand for each other.
	alike = 0.9
)

// A guess is some keys of one limit.
type guess struct {
	limit   int // in Binding.Limits, or -1
	keys    []int32
	rejects bool // the limit did, in the trial
}

// guessKeys makes no guess for short or recorded traffic, which is quick to replay again.
func guessKeys(ctx context.Context, t *sim.Traffic, c Candidate) (guess, error) {
	none := guess{limit: -1}
	if t.OpenPeak == nil {
		return none, nil
	}
	events := make([]limiter.Event, trialEvents)
	events = events[:t.OpenPeak()(events)]
	if len(events) == 0 {
		return none, nil
	}
	trial := &sim.Traffic{
		Senders: t.Senders, Streams: t.Streams, Replicas: t.Replicas, HasTokens: t.HasTokens,
		End: events[len(events)-1].At + 1, Open: sim.Stored(events),
	}
	results, err := Run(ctx, trial, limiter.Faults{}, []Candidate{{Name: c.Name, Binding: c.Binding}})
	if err != nil {
		return none, err
	}
	g := guess{limit: worstLimit(results[0])}
	if g.limit < 0 {
		return none, nil
	}
	top := results[0].Limits[g.limit].Top
	g.rejects = top[0].Rejected > 0
	for i, key := range top[:min(len(top), mostGuesses)] {
		if i == 0 || key.Rejected > 0 && float64(key.Rejected) >= alike*float64(top[0].Rejected) {
			g.keys = append(g.keys, key.id)
		}
	}
	return g, nil
}

// followLikelyKeys returns the groups, changed so that the run follows the guessed keys. Unless those have been
// rejected, it also follows each limit that has one bucket for all events, since a flood mostly drains that one.
func (r *Result) followLikelyKeys(groups []limiter.GroupSpec, g guess) []limiter.GroupSpec {
	groups = slices.Clone(groups)
	next := 0
	for i, spec := range groups {
		first := next
		next += len(spec.Limits)
		switch {
		case len(spec.Limits) == 1 && spec.Limits[0].Total && (!g.rejects || g.limit == first):
			groups[i].New = func(replicas int) limiter.Group {
				return r.newFollower(spec.New(replicas), spec, first, 0, 0)
			}
		case first <= g.limit && g.limit < next && !spec.Limits[g.limit-first].Total:
			groups[i].New = func(replicas int) limiter.Group { return r.followGuess(spec, replicas, first, g) }
		}
	}
	return groups
}

// followGuess returns a new group whose limits start at first.
func (r *Result) followGuess(spec limiter.GroupSpec, replicas, first int, g guess) limiter.Group {
	group := spec.New(replicas)
	switch {
	case hasIndependentKeys(group):
		all := groupWithFollowers{group}
		for _, key := range g.keys {
			all = append(all, r.newFollower(spec.New(replicas), spec, first, g.limit-first, key))
		}
		return all
	case g.rejects && len(g.keys) == 1:
		return r.newFollower(group, spec, first, g.limit-first, g.keys[0])
	}
	return group
}

func (r *Result) newFollower(group limiter.Group, spec limiter.GroupSpec, first, within int, key int32) *keyFollower {
	detail := r.newKeyDetail(first+within, key)
	r.followed = append(r.followed, detail)
	return newKeyFollower(group, spec.Limits, within, detail, &r.Timeline)
}

// followedDetail returns the detail of a limit's key if the run followed it, or else nil. In a run that rejected
// nothing, a key that is nearly as busy will do: among thousands that are alike, the busiest is a matter of chance.
func (r *Result) followedDetail(limit int, key Key) *KeyDetail {
	for _, detail := range r.followed {
		isAlike := r.Rejected == 0 && key.Events > 0 && float64(Total(detail.Events.Sum)) >= alike*float64(key.Events)
		if detail.Limit == limit && (detail.id == key.id || isAlike) {
			return detail
		}
	}
	return nil
}
