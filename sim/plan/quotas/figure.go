package quotas

import (
	"context"
	"fmt"

	"github.com/ratelab/ratelab/sim/plan/sizing"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// followPeaks finds each sized rate's busiest counter over time.
func (p *planner) followPeaks(ctx context.Context) error {
	var readers []sizing.Reader
	for i := range p.Quotas {
		if q := &p.Quotas[i]; len(q.Curve) > 0 {
			q.peaks = sizing.NewPeaks(p.traffic, p.limits[q.limit], q.length)
			readers = append(readers, q.peaks)
		}
	}
	return sizing.ReadAll(ctx, p.traffic, readers...)
}

// Figure draws the traffic against each planned rate, and beside it how many users other rates would reject.
func (p *Plan) Figure(o chart.Options) (chart.Figure, error) {
	figure := p.Curves(p.Title() + ". Left: the traffic against each limit. Right: what a lower limit would cost.")
	for _, q := range p.Quotas {
		if len(q.Curve) == 0 {
			continue
		}
		level := func(name string, limit int64) sizing.Level {
			return sizing.Level{Name: name, Note: report.Int(limit).Text, Value: float64(limit)}
		}
		panel := quotaPanel(q)
		panel.Beside = q.peaks.Panel("Busiest user of "+q.Name, q.Unit()+"s in each "+q.Window, 1,
			level("planned limit", q.Limit), level("current limit", q.Current))
		figure.Panels = append(figure.Panels, panel)
	}
	return figure.Figure(o), nil
}

func quotaPanel(q Quota) chart.CurvePanel {
	share := func(c Candidate) float64 { return float64(c.Rejected) / float64(q.Counters) }
	var curve chart.Line
	for _, c := range q.Curve {
		if c.Limit > 0 {
			curve.Points = append(curve.Points, chart.Point{X: float64(c.Limit), Y: share(c)})
		}
	}
	panel := chart.CurvePanel{
		Heading: q.Name, Lines: []chart.Line{curve},
		X: chart.Axis{Label: fmt.Sprintf("%ss per %s", q.Unit(), q.Window), Log: true}, Y: chart.Axis{
			Label: "quiet users rejected at least once", Share: true,
		},
	}
	for _, c := range []Candidate{q.Candidates[len(q.Candidates)-1], q.Candidates[0]} {
		panel.Marks = append(panel.Marks, chart.Mark{
			Name: c.Name + ": " + report.Int(c.Limit).Text, X: float64(c.Limit), Y: share(c),
		})
	}
	return panel
}
