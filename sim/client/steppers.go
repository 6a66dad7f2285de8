package client

import (
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// loopFor returns a loop of the traffic's clients and a binding's limiter.
func loopFor(t *sim.Traffic, faults limiter.Faults, binding *limiter.Binding) *loop {
	l := newLoop(t.SeenBy(binding), newStepper(t, binding))
	if target, ok := l.limiter.(limiter.FaultTarget); ok && hasFaults(faults) {
		l.faults, l.faultTarget = sim.NewFaultClock(faults, binding.Limits, t.Replicas), target
	}
	return l
}

func hasFaults(faults limiter.Faults) bool { return len(faults.Restarts)+len(faults.Outages) > 0 }

func newStepper(t *sim.Traffic, binding *limiter.Binding) limiter.Stepper {
	if binding.Stepper != nil {
		return binding.Stepper.New(t.Replicas, t.Origin)
	}
	s := &groupStepper{words: bitset.New(64 * len(binding.Limits))}
	for _, spec := range binding.Groups {
		group := steppedGroup{Group: spec.New(t.Replicas)}
		for i := range spec.Limits {
			group.rejected = append(group.rejected, s.words[len(s.limits):][:1])
			s.limits = append(s.limits, groupLimit{group.Group, i})
		}
		s.groups = append(s.groups, group)
	}
	return s
}

// A groupStepper is a limiter.Stepper made of Groups. They decide on arrival, and send no Retry-After.
// The zero value has no limits, and so admits everything.
type groupStepper struct {
	groups   []steppedGroup
	limits   []groupLimit
	words    bitset.Bits // one word for each limit, which is set if the limit rejects the event
	event    [1]limiter.Event
	decision [1]limiter.Decision
	pending  bool // the decision has not been collected
}

type steppedGroup struct {
	limiter.Group
	rejected []bitset.Bits
}

type groupLimit struct {
	group limiter.Group
	index int
}

func (s *groupStepper) Arrive(id int32, event *limiter.Event) {
	s.event[0] = *event
	for _, g := range s.groups {
		g.Decide(s.event[:], 0, g.rejected)
	}
	d := &s.decision[0]
	d.At, d.ID, d.Limit, s.pending = event.At, id, limiter.NotRejected, true
	for limit, word := range s.words {
		if word != 0 {
			d.Limit, s.words[limit] = int32(limit), 0
		}
	}
}

func (s *groupStepper) Decisions() []limiter.Decision {
	if !s.pending {
		return nil
	}
	s.pending = false
	return s.decision[:]
}

func (s *groupStepper) Enforce(limit int, on bool) {
	s.limits[limit].group.Enforce(s.limits[limit].index, on)
}

func (s *groupStepper) Reset(at time.Duration, limit, replica int) {
	s.limits[limit].group.Reset(at, s.limits[limit].index, replica)
}

func (*groupStepper) Next() time.Duration   { return limiter.Forever }
func (*groupStepper) Advance(time.Duration) {}

// The statistics come from the replay of the attempts, which has groups of its own.

func (*groupStepper) ClearStats()            {}
func (*groupStepper) Stats() []limiter.Stats { return nil }

// A lateGroup is a limiter.Group made of a Stepper. It runs a loop of its own over the traffic
// that is being replayed, which reads as far ahead as it takes to decide the events that it is asked about.
type lateGroup struct {
	loop      *loop
	decisions []limiter.Decision // for the current batch
}

func (g *lateGroup) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	g.decisions = g.decisions[:first]
	for i := first; i < len(events); i++ {
		decision := &g.loop.next().decision
		g.decisions = append(g.decisions, *decision)
		if decision.Limit != limiter.NotRejected {
			rejected[decision.Limit].Set(i)
		}
	}
}

// Decisions implements sim.LateGroup.
func (g *lateGroup) Decisions() []limiter.Decision { return g.decisions }

func (g *lateGroup) Stats() []limiter.Stats {
	g.loop.prepareLimiter(g.loop.start)
	g.loop.limiter.Advance(limiter.Forever)
	return g.loop.limiter.Stats()
}

// The loop applies the faults and ends the warm-up itself, since it runs ahead of the replay.

func (*lateGroup) Enforce(int, bool)                                {}
func (*lateGroup) Reset(time.Duration, int, int)                    {}
func (*lateGroup) ClearStats()                                      {}
func (*lateGroup) Remaining(time.Duration, int, int, int32) float64 { return 0 }
