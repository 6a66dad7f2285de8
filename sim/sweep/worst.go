package sweep

import (
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/tally"
)

// noteWorstWindows gives each point the worst window of each of its limits. The stats are by limit in the round.
func (r *round) noteWorstWindows(stats []limiter.Stats) {
	var worst []*tally.Worst
	for _, group := range r.groups {
		for _, l := range group.Limits {
			worst = append(worst, tally.WorstOf(stats[len(worst)], l.Keys))
		}
	}
	for _, m := range r.members {
		for i, limit := range m.limits {
			m.Limits[i].Worst = worst[limit]
		}
	}
}

// Worst returns the limit whose worst window was the highest multiple of what it allows, or nil if none has windows.
func (p *Point) Worst() *Rejections {
	var worst *Rejections
	for i, l := range p.Limits {
		if l.Worst != nil && (worst == nil || l.Worst.Multiple > worst.Worst.Multiple) {
			worst = &p.Limits[i]
		}
	}
	return worst
}
