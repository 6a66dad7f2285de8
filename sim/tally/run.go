// Package tally counts a replay's verdicts into a Result.
package tally

import (
	"context"
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
	"github.com/ratelab/ratelab/sim/compare"
)

// A Candidate is a config bound to the traffic's senders. One with no name holds observed verdicts.
type Candidate struct {
	Name    string
	Binding *limiter.Binding

	BySender bool // keep the counts that CompareWithBaseline needs

	// WantsKeyDetail has the run do what it can for a later AddKeyDetail.
	WantsKeyDetail bool
}

// Bind makes a policy ready for the traffic, and refuses one that the traffic cannot answer for.
func Bind(t *sim.Traffic, name string, policy limiter.Policy) (Candidate, error) {
	binding, err := policy.Bind(t.Senders)
	if err != nil {
		return Candidate{}, err
	}
	for _, l := range binding.Limits {
		if l.Tokens && !t.HasTokens {
			return Candidate{}, fmt.Errorf("%s: the limit %q counts tokens, but %s has no tokens at all, "+
				"so it could never reject anything\n"+
				"  fix: give the streams a `tokens` value, or the trace a tokens column (--column tokens=NAME "+
				"maps one)", name, l.Name, t.Name)
		}
	}
	if len(binding.Kind.DurationFactors) > 0 {
		binding.Findings = append(binding.Findings, checkDurations(t)...)
	}
	return Candidate{Name: name, Binding: binding}, nil
}

// Run replays the traffic under each candidate. The sinks see all the
// candidates' limits, one candidate after another, and the warm-up too, since
// later verdicts depend on it. If the traffic's clients react to verdicts, each
// candidate has events of its own, and the sinks see one whole replay after another.
func Run(
	ctx context.Context, t *sim.Traffic, faults limiter.Faults, candidates []Candidate, sinks ...sim.Sink,
) ([]*Result, error) {
	steady := make([]*Result, len(candidates))
	if t.HasTokens && len(faults.Outages) > 0 {
		uncompared := *t
		uncompared.HasVerdicts = false
		var err error
		steady, err = Run(ctx, &uncompared, limiter.Faults{Restarts: faults.Restarts}, candidates)
		if err != nil {
			return nil, err
		}
	}
	if t.Clients != nil {
		return replayClients(ctx, t, faults, candidates, steady, sinks)
	}
	return replay(ctx, t, faults, candidates, steady, sinks)
}

// replay makes one pass for all the candidates. Steady has each one's result with no outages, or nil if none is needed.
func replay(
	ctx context.Context, t *sim.Traffic, faults limiter.Faults, candidates []Candidate, steady []*Result,
	sinks []sim.Sink,
) ([]*Result, error) {
	var groups []limiter.GroupSpec
	var tallies []*tally
	var stages []sim.Sink
	limits := 0
	seen, hasExemptions := t, slices.ContainsFunc(candidates, skipsExempt)
	if !hasExemptions {
		seen = t.WithoutExemptions()
	}
	for _, c := range candidates {
		y := newTally(t, faults, c.Name, c.Binding, limits)
		if c.BySender {
			y.keepBySender()
		}
		own, err := client.Groups(t, faults, c.Binding)
		if err != nil {
			return nil, err
		}
		if c.WantsKeyDetail && c.Binding.Stepper == nil {
			likely, err := guessKeys(ctx, t, c)
			if err != nil {
				return nil, err
			}
			own = y.result.followLikelyKeys(own, likely)
		}
		stage := y.add
		if hasExemptions && !skipsExempt(c) {
			stage = sim.SinkWithoutExemptions(stage)
			if c.Binding.Stepper == nil { // a Stepper's group reads the traffic for itself
				own = sim.GroupsWithoutExemptions(own)
			}
		}
		tallies, stages, groups = append(tallies, y), append(stages, sim.AfterWarmup(stage)), append(groups, own...)
		limits += len(c.Binding.Limits)
	}
	stats, err := sim.ReplayWithWarmup(ctx, seen, faults, groups, append(stages, sinks...))
	if err != nil {
		return nil, err
	}
	results := make([]*Result, len(tallies))
	for i, y := range tallies {
		results[i] = y.finish(stats)
		if steady[i] != nil {
			setExcess(results[i], steady[i])
		}
		if err := y.judge(ctx, faults); err != nil {
			return nil, err
		}
		y.find(stats[y.firstLimit:])
	}
	return results, nil
}

// judge says how far the prediction can be trusted, which may take more replays.
func (y *tally) judge(ctx context.Context, faults limiter.Faults) error {
	r := y.result
	switch {
	case r.Profile():
		return nil
	case r.DependsOnDurations():
		if r.Comparison != nil {
			r.Comparison.Result = compare.Inconclusive
		}
		return addRejectedRange(ctx, y.traffic, y.binding, r)
	case y.compare != nil:
		return y.compare.Judge(ctx, faults, r.Comparison)
	}
	return nil
}

func skipsExempt(c Candidate) bool { return c.Binding.Kind.HasExemption() }
