package quotas

import (
	"fmt"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// Figure draws how many users each rate would reject, with the plan and the current limit marked.
func (p *Plan) Figure(o chart.Options) (chart.Figure, error) {
	figure := p.Curves(p.Title() + ".")
	for _, q := range p.Quotas {
		if len(q.Curve) > 0 {
			figure.Panels = append(figure.Panels, quotaPanel(q))
		}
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
