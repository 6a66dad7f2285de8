package timeline

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// markFaults draws the outages and restarts in every panel, and names them in the first that has them.
func (t view) markFaults(panels []*chart.Panel) {
	if t.Profile() {
		return
	}
	var restarts []float64
	var note string
	for _, restart := range t.Faults.Restarts {
		if at := restart.At.Seconds(); at >= t.x.Min && at <= t.x.Max && restart.Replica < t.Replicas {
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
		p.Restarts = restarts
		if i == 0 && len(restarts) > 0 {
			p.Labels = append(p.Labels, chart.Label{
				Name: "restart", Note: note, Y: math.Inf(1), Stroke: chart.RestartStroke,
			})
		}
		limit := t.limitNamed(p.Subject)
		outages, blurred := t.outages(limit)
		if len(outages.Stretches) == 0 {
			continue
		}
		for i, s := range p.Series {
			if s.Stroke.Width > 0 {
				p.Series[i].Fill = nil // the tint under a line would hide the shading
			}
		}
		if named {
			p.Bands = slices.Insert(p.Bands, 0, outages)
			continue
		}
		name := "unenforced"
		named = true
		if blurred {
			name = "on and off"
		}
		p.Shade(outages, name, t.outageNote(limit, blurred))
	}
}

func (t view) outageNote(limit *tally.LimitResult, blurred bool) string {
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

// An outage that recurs more often than this in one timeline is shaded as one stretch.
const mostOutages = 150

// outages returns when a limit, or with nil any limit, was unenforced, and whether some recurred
// too fast to tell apart.
func (t view) outages(limit *tally.LimitResult) (b chart.Band, blurred bool) {
	b.Color = chart.OutageShade
	start, end := time.Duration(t.Timeline.Start), time.Duration(t.Timeline.End)
	for _, outage := range t.Faults.Outages {
		if limit != nil && !outage.Covers(limit.Name) {
			continue
		}
		from, to := max(start, outage.Start), min(end, outage.Stop)
		if outage.Every > 0 && (to-from)/outage.Every > mostOutages {
			b.Stretches, blurred = append(b.Stretches, chart.Stretch{From: from.Seconds(), To: to.Seconds()}), true
			continue
		}
		for at := from; at < to; {
			unenforced, until := outage.State(at)
			if unenforced {
				b.Stretches = append(b.Stretches, chart.Stretch{From: at.Seconds(), To: min(until, to).Seconds()})
			}
			at = until
		}
	}
	return b, blurred
}
