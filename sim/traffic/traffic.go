// Package traffic makes events from a scenario, alone or on top of a recording.
package traffic

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

// Options are what a scenario's traffic depends on besides the scenario.
type Options struct {
	Name      string
	Recorded  *sim.Traffic                // the scenario's trace, if it has one; the scenario starts where it does
	Scale     float64                     // multiplies every rate; 0 means 1
	Reads     func(attribute string) bool // the attributes to spell out
	Throttles []Throttle
}

// New returns a scenario's traffic, which is made anew on each replay and never stored.
func New(s *scenarios.Scenario, o Options) (*sim.Traffic, error) {
	scale := cmp.Or(o.Scale, 1)
	t, err := startFrom(s, o.Recorded, scale)
	if err != nil {
		return nil, err
	}
	t.Name = o.Name
	recordedSenders, recordedReplicas := t.Senders.Count, t.Replicas
	t.Replicas = cmp.Or(s.Replicas, t.Replicas)

	var generators []*generator
	for i := range s.Streams {
		if s.Streams[i].Match == nil {
			generators = append(generators, newGenerator(&s.Streams[i], s.Seed, scale, lengthOf(s, t)))
		}
	}
	if err := checkLimits(s, t, generators); err != nil {
		return nil, err
	}
	if len(generators) > 0 {
		reads := func(a string) bool { return o.Reads(a) || a == StickyAttribute && t.Replicas > 1 }
		if err := checkAttributes(generators, reads); err != nil {
			return nil, err
		}
		t, err = addStreams(t, s, generators, reads)
		if err != nil {
			return nil, err
		}
	}
	t.Findings = slices.Concat(t.Findings, findUnfiltered(generators))
	if slices.ContainsFunc(generators, hasClients) {
		t, err = addClients(t, s, generators, o.Throttles)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case t.Replicas != recordedReplicas:
		t = assignReplicas(t, s.Balance, s.Seed, 0)
	case t.Replicas > 1 && len(generators) > 0:
		t = assignReplicas(t, s.Balance, s.Seed, int32(recordedSenders))
	}
	return t, nil
}

// startFrom returns the recorded part of the traffic, which may be empty.
func startFrom(s *scenarios.Scenario, recorded *sim.Traffic, scale float64) (*sim.Traffic, error) {
	if recorded == nil {
		return &sim.Traffic{Senders: &limiter.Senders{}, Replicas: 1, End: s.Duration}, nil
	}
	t, err := matchEvents(recorded, s.Streams)
	if err == nil && scale != 1 {
		t, err = scaleTime(t, scale)
	}
	if err != nil {
		return nil, err
	}
	if s.Duration == 0 {
		return until(t, limiter.Forever), nil
	}
	t = until(t, t.Start+s.Duration)
	t.End = t.Start + s.Duration
	return t, nil
}

// lengthOf returns how long streams may run.
func lengthOf(s *scenarios.Scenario, t *sim.Traffic) time.Duration {
	if s.Duration == 0 && t.Open == nil {
		return sim.MaxDuration
	}
	return t.End - t.Start
}

func checkLimits(s *scenarios.Scenario, t *sim.Traffic, generators []*generator) error {
	past := func(at scenarios.Position, what, fix string) error {
		return at.Error("past-limit", "this passes the limit of "+what, fix)
	}
	switch {
	case s.Duration > sim.MaxDuration:
		return past(s.Position, "10 years", "shorten the duration")
	case t.Replicas > sim.MaxReplicas:
		return past(s.Position, fmt.Sprint(sim.MaxReplicas, " replicas"), "use fewer")
	case len(t.Streams)+len(generators) > sim.MaxStreams:
		return past(s.Position, words.Count(sim.MaxStreams, "stream"), "use fewer streams with more senders")
	}
	senders, events := float64(t.Senders.Count), 0.0
	for _, g := range generators {
		if s.Duration == 0 && t.Open == nil && g.Count == 0 && g.Stop == limiter.Forever {
			return g.Error("missing-key", "the scenario has no duration, and this stream has no stop or count",
				"add a duration, such as duration: 5m")
		}
		if err := g.checkClient(); err != nil {
			return err
		}
		senders += float64(g.Senders)
		if senders > sim.MaxSenders {
			return past(g.Position, "5 million senders", "lower senders")
		}
		events += g.expected()
		if !(events <= sim.MaxGeneratedEvents) { // also catches NaN
			return past(g.Position, "10^11 (100 billion) generated events", "lower the rate or the duration")
		}
	}
	return nil
}

// The stated limits on the attributes of a scenario's senders. A value that senders
// share counts for each of them, since keys and decisions spell it out for each.
const (
	maxAttributeBytes  = 500_000_000
	maxAttributeValues = 50_000_000
)

// checkAttributes refuses attributes that would not fit in memory, before any is spelled out.
func checkAttributes(generators []*generator, reads func(string) bool) error {
	var senders, bytes int64
	for _, g := range generators {
		senders += g.Senders
	}
	columns := map[string]bool{}
	for _, g := range generators {
		for _, a := range g.Attributes {
			if !reads(a.Name) {
				continue
			}
			columns[a.Name] = true
			bytes += g.Senders * a.Value.MaxLength(g.Senders)
			switch {
			case bytes > maxAttributeBytes:
				return a.Error("past-limit", "this passes the limit of 500 MB for the attributes of all senders",
					"shorten the value, or lower senders")
			case senders*int64(len(columns)) > maxAttributeValues:
				return a.Error("past-limit", "this passes the limit of 50 million for senders times attributes",
					"set fewer attributes, or lower senders")
			}
		}
	}
	return nil
}

func addStreams(
	t *sim.Traffic, s *scenarios.Scenario, generators []*generator, reads func(string) bool,
) (*sim.Traffic, error) {
	all := *t
	all.Streams, all.Altered = slices.Clone(t.Streams), t.HasVerdicts
	opens := []func() sim.Reader{}
	all.Senders = newSenders(generators, reads)
	if t.Open != nil {
		all.Senders, opens = t.Senders.Concat(all.Senders), append(opens, t.Open)
	}
	sender := int32(t.Senders.Count)
	for _, g := range generators {
		if slices.Contains(t.Streams, g.Name) {
			return nil, g.Error("duplicate-stream",
				fmt.Sprintf("the trace already has a stream named %q", g.Name),
				"give this one another name")
		}
		g.offset, g.base.Sender, g.base.Stream = t.Start, sender, uint16(len(all.Streams))
		if g.Pick == scenarios.Zipf {
			g.zipf = zipfTable(int32(g.Senders))
		}
		all.Streams, opens, sender = append(all.Streams, g.Name), append(opens, g.open), sender+int32(g.Senders)
		all.HasTokens = all.HasTokens || g.Tokens != nil
		if s.Duration == 0 && t.Open == nil {
			all.End = max(all.End, g.end())
		}
	}
	if all.End > sim.MaxDuration {
		return nil, s.Error("past-limit", "this passes the limit of 10 years", "make the streams stop sooner")
	}
	all.Open = openMerged(opens)
	if t.Open == nil {
		all.OpenPeak = peakOf(generators)
	}
	return &all, nil
}
