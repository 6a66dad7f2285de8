package chart

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/tally"
)

// markFaults draws the lapses and restarts in every panel, and names them in the first that has them.
func (t timeline) markFaults(panels []*panel) {
	if t.Profile() {
		return
	}
	var restarts []float64
	var note string
	for _, restart := range t.Faults.Restarts {
		if at := restart.At.Seconds(); at >= t.x.min && at <= t.x.max && restart.Replica < t.Replicas {
			restarts, note = append(restarts, at), "at "+words.Clock(restart.At)
			if t.Replicas > 1 {
				note = fmt.Sprintf("replica %d %s", restart.Replica, note)
			}
		}
	}
	if len(restarts) > 1 {
		note = words.Count(int64(len(restarts)), "time")
	}
	named := false
	for i, p := range panels {
		if p.restarts = restarts; i == 0 && len(restarts) > 0 {
			p.labels = append(p.labels, label{name: "restart", note: note, y: math.Inf(1), stroke: restartStroke})
		}
		lapses, blurred := t.lapses(p.limit)
		if len(lapses.stretches) == 0 {
			continue
		}
		for i, s := range p.series {
			if s.stroke.Width > 0 {
				p.series[i].fill = nil // the tint under a line would hide the shading
			}
		}
		if named {
			p.bands = slices.Insert(p.bands, 0, lapses)
			continue
		}
		name := "unenforced"
		if named = true; blurred {
			name = "on and off"
		}
		p.shade(lapses, name, t.lapseNote(p.limit, blurred))
	}
}

func (t timeline) lapseNote(limit *tally.LimitResult, blurred bool) string {
	const precision = 1_000_000
	cycle := t.DutyCycle
	if limit != nil {
		cycle = limit.DutyCycle
	}
	share := words.Share(int64(math.Ceil(cycle*precision)), precision)
	if blurred {
		return "unenforced for " + share
	}
	return share + " of the time"
}

// A lapse that recurs more often than this in one timeline is shaded as one stretch.
const mostLapses = 150

// lapses returns when a limit, or with nil any limit, was unenforced, and whether some recurred too fast to tell apart.
func (t timeline) lapses(limit *tally.LimitResult) (b band, blurred bool) {
	b.color = lapseShade
	start, end := time.Duration(t.Timeline.Start), time.Duration(t.Timeline.End)
	for _, lapse := range t.Faults.Lapses {
		if limit != nil && !lapse.Covers(limit.Name) {
			continue
		}
		from, to := max(start, lapse.Start), min(end, lapse.Stop)
		if lapse.Every > 0 && (to-from)/lapse.Every > mostLapses {
			b.stretches, blurred = append(b.stretches, stretch{from.Seconds(), to.Seconds()}), true
			continue
		}
		for at := from; at < to; {
			lapsed, until := lapse.State(at)
			if lapsed {
				b.stretches = append(b.stretches, stretch{at.Seconds(), min(until, to).Seconds()})
			}
			at = until
		}
	}
	return b, blurred
}
