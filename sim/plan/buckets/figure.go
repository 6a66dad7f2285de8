package buckets

import (
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// Figure draws the traffic against each planned limit, and beside it what else the limit could have been.
func (p *Plan) Figure(o chart.Options) (chart.Figure, error) {
	figure := p.Curves(p.title() + ". Left: the traffic against each limit. " +
		"Right: a qps and burst on or above the curve would admit this traffic.")
	for _, b := range p.Buckets {
		if len(b.Curve) > 0 {
			panel := bucketPanel(b, time.Duration(p.Horizon))
			panel.Beside = trafficPanel(b, peakInterval(time.Duration(p.Horizon)))
			figure.Panels = append(figure.Panels, panel)
		}
	}
	return figure.Figure(o), nil
}

// peakInterval is what traffic is averaged over in a plot. A burst covers shorter
// peaks, which would only seem to pass the limit.
func peakInterval(horizon time.Duration) time.Duration { return max(horizon, time.Second) }

// trafficHeadings say whose traffic each type's limit is held against.
var trafficHeadings = map[eventlimit.Type]string{
	eventlimit.Server:          "All traffic",
	eventlimit.Namespace:       "Busiest namespace",
	eventlimit.User:            "Busiest user",
	eventlimit.SourceAndObject: "Busiest object",
}

func trafficPanel(b Bucket, interval time.Duration) *chart.Panel {
	level := func(name string, l eventlimit.Limit) sizing.Level {
		return sizing.Level{Name: name, Note: words.Decimal(l.Rate(), 0) + "/s", Value: l.Rate()}
	}
	levels := []sizing.Level{level("planned limit", b.Limit)}
	if b.Current != nil && !b.Kept() {
		levels = append(levels, level("current limit", *b.Current))
	}
	unit := "events per second, averaged over " + words.Clock(interval)
	return b.peaks.Panel(trafficHeadings[b.Limit.Type], unit, interval.Seconds(), levels...)
}

func bucketPanel(b Bucket, horizon time.Duration) chart.CurvePanel {
	curve, bound := chart.Line{Name: "least burst"}, chart.Line{Name: "qps × " + words.Clock(horizon), Dashed: true}
	for _, n := range b.Curve {
		curve.Points = append(curve.Points, chart.Point{X: float64(n.QPS), Y: float64(n.Burst)})
		bound.Points = append(bound.Points, chart.Point{X: float64(n.QPS), Y: float64(n.QPS) * horizon.Seconds()})
	}
	mark := func(name string, n backlog.Numbers) chart.Mark {
		return chart.Mark{Name: name + ": " + n.String(), X: float64(n.QPS), Y: float64(n.Burst)}
	}
	panel := chart.CurvePanel{
		Heading: string(b.Limit.Type) + " limit", X: chart.Axis{Label: "qps, in events/s", Log: true},
		Y:     chart.Axis{Label: "burst, in events", Log: true},
		Lines: []chart.Line{curve, bound}, Marks: []chart.Mark{mark("plan", backlog.NumbersOf(b.Limit))},
	}
	if b.QPSFrom == FromRoutine || b.BurstFrom == FromRoutine {
		panel.Marks = append(panel.Marks, mark("routine work", *b.Routine))
	}
	if b.Current != nil && !b.Kept() {
		panel.Marks = append(panel.Marks, mark("current", backlog.NumbersOf(*b.Current)))
	}
	return panel
}
