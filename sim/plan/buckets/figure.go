package buckets

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// Figure draws what each limit could have been, with the plan and the current limits marked.
func (p *Plan) Figure(o chart.Options) (chart.Figure, error) {
	figure := p.Curves(p.title() + ". A limit on or above its curve admits this traffic.")
	for _, b := range p.Buckets {
		if len(b.Curve) > 0 {
			figure.Panels = append(figure.Panels, bucketPanel(b, time.Duration(p.Horizon)))
		}
	}
	return figure.Figure(o), nil
}

func bucketPanel(b Bucket, horizon time.Duration) chart.CurvePanel {
	curve, bound := chart.Line{Name: "least burst"}, chart.Line{Name: "qps × " + words.Clock(horizon), Dashed: true}
	for _, n := range b.Curve {
		curve.Points = append(curve.Points, chart.Point{X: float64(n.QPS), Y: float64(n.Burst)})
		bound.Points = append(bound.Points, chart.Point{X: float64(n.QPS), Y: float64(n.QPS) * horizon.Seconds()})
	}
	mark := func(name string, n Numbers) chart.Mark {
		return chart.Mark{Name: name + ": " + n.String(), X: float64(n.QPS), Y: float64(n.Burst)}
	}
	panel := chart.CurvePanel{
		Heading: string(b.Limit.Type), X: chart.Axis{Label: "qps, in events/s", Log: true},
		Y:     chart.Axis{Label: "burst, in events", Log: true},
		Lines: []chart.Line{curve, bound}, Marks: []chart.Mark{mark("plan", NumbersOf(b.Limit))},
	}
	if b.QPSFrom == FromRoutine || b.BurstFrom == FromRoutine {
		panel.Marks = append(panel.Marks, mark("routine work", *b.Routine))
	}
	if b.Current != nil && !b.Kept() {
		panel.Marks = append(panel.Marks, mark("current", NumbersOf(*b.Current)))
	}
	return panel
}
