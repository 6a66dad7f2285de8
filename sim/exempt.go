package sim

import (
	"slices"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// Traffic marks a write through events.k8s.io as exempt, but only a kind of
// limiter that has an exemption passes over it. Any other sees it without the mark.

// SeenBy returns the traffic as a binding's limiter sees it.
func (t *Traffic) SeenBy(binding *limiter.Binding) *Traffic {
	if binding.Kind.HasExemption() {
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
		if events[i].Observed == limiter.Exempt {
			events[i].Observed = limiter.Unknown
		}
	}
}

// SinkWithoutExemptions gives a sink a copy of each batch, for a replay that it shares with a
// limiter that needs the marks.
func SinkWithoutExemptions(stage Sink) Sink {
	var events []limiter.Event
	return func(b *Batch) error {
		events = append(events[:0], b.Events...)
		clearExemptions(events)
		return stage(&Batch{Events: events, Rejected: b.Rejected, Warmup: b.Warmup})
	}
}

// GroupsWithoutExemptions is SinkWithoutExemptions for groups.
func GroupsWithoutExemptions(specs []limiter.GroupSpec) []limiter.GroupSpec {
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

func (g *groupWithoutExemptions) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	own := g.events[:len(events)]
	copy(own[first:], events[first:])
	clearExemptions(own[first:])
	g.Group.Decide(own, first, rejected)
}
