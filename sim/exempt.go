package sim

import (
	"slices"

	"github.com/ratelab/ratelab/limiter"
)

// Traffic marks a write through events.k8s.io as exempt, but only
// EventRateLimit passes over it. Any other limiter sees it without the mark.

// SeenBy returns the traffic as a binding's limiter sees it.
func (t *Traffic) SeenBy(binding *limiter.Binding) *Traffic {
	if binding.SkipsExempt {
		return t
	}
	return t.WithoutExemptions()
}

// WithoutExemptions returns the traffic with every exempt event made an ordinary one.
func (t *Traffic) WithoutExemptions() *Traffic {
	return t.Edited(func() func([]limiter.Event) { return clearExemptions })
}

func clearExemptions(events []limiter.Event) {
	for i := range events {
		if events[i].Recorded == limiter.Exempt {
			events[i].Recorded = limiter.Unknown
		}
	}
}

func skipsExempt(c Candidate) bool { return c.Binding.SkipsExempt }

// withoutExemptions gives a stage a copy of each batch, for a replay that it shares with EventRateLimit.
func withoutExemptions(stage Sink) Sink {
	var events []limiter.Event
	return func(b *Batch) error {
		events = append(events[:0], b.Events...)
		clearExemptions(events)
		return stage(&Batch{Events: events, Refused: b.Refused, warmup: b.warmup})
	}
}

// groupsWithoutExemptions is withoutExemptions for groups.
func groupsWithoutExemptions(specs []limiter.GroupSpec) []limiter.GroupSpec {
	wrapped := slices.Clone(specs)
	for i, spec := range specs {
		wrapped[i].New = func(replicas int) limiter.Group {
			return &groupWithoutExemptions{spec.New(replicas), make([]limiter.Event, BatchSize)}
		}
	}
	return wrapped
}

type groupWithoutExemptions struct {
	limiter.Group
	events []limiter.Event
}

func (g *groupWithoutExemptions) Decide(events []limiter.Event, first int, refused []limiter.Bitset) {
	own := g.events[:len(events)]
	copy(own[first:], events[first:])
	clearExemptions(own[first:])
	g.Group.Decide(own, first, refused)
}
