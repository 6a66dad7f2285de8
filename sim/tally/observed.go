package tally

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Unnamed stands for the limit behind an observed rejection that names none.
const Unnamed = "unnamed"

// AsObserved returns a binding whose verdicts are the traffic's own, so that
// one tally serves for a profile too. The views say what the busiest keys are
// to be found by, and the kind how to speak of the traffic.
func AsObserved(t *sim.Traffic, kind *limiter.Kind, views []limiter.Limit) *limiter.Binding {
	limits := slices.Clone(views)
	everyone := limiter.OneKey(t.Senders.Count)
	indexOf := func(name string) int {
		i := slices.IndexFunc(limits, func(l limiter.Limit) bool { return l.Name == name })
		if i < 0 {
			i, limits = len(limits), append(limits, limiter.View(name, everyone))
		}
		return i
	}
	group := make(limitsOf, max(1, len(t.RejectedBy)))
	for rejection, names := range t.RejectedBy {
		for _, name := range names {
			group[rejection] = append(group[rejection], indexOf(name))
		}
	}
	if t.HasVerdicts && hasUnnamedRejection(t) {
		group[0] = []int{indexOf(Unnamed)}
	}
	spec := limiter.GroupSpec{Limits: limits, New: func(int) limiter.Group {
		return &observedGroup{group, len(limits)}
	}}
	return &limiter.Binding{Limits: limits, Groups: []limiter.GroupSpec{spec}, Kind: kind}
}

func hasUnnamedRejection(t *sim.Traffic) bool {
	for event := range t.Events {
		if event.Observed == limiter.Rejected && event.RejectedBy == 0 {
			return true
		}
	}
	return false
}

// limitsOf lists the limits behind each Event.RejectedBy.
type limitsOf [][]int

type observedGroup struct {
	limitsOf limitsOf
	limits   int
}

func (g *observedGroup) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	for i := first; i < len(events); i++ {
		if event := &events[i]; event.Observed == limiter.Rejected {
			for _, limit := range g.limitsOf[event.RejectedBy] {
				rejected[limit].Set(i)
			}
		}
	}
}

// What was observed cannot be changed by faults, and has no state to describe.

func (*observedGroup) Enforce(int, bool)                                {}
func (*observedGroup) Reset(time.Duration, int, int)                    {}
func (*observedGroup) Remaining(time.Duration, int, int, int32) float64 { return 0 }
func (*observedGroup) ClearStats()                                      {}
func (g *observedGroup) Stats() []limiter.Stats                         { return make([]limiter.Stats, g.limits) }
