package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/plan"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// PlanFigure draws what each limit could have been, with the plan and the current limits marked.
func PlanFigure(p *plan.Plan, o chart.Options) chart.Figure {
	figure := chart.Curves{Title: strings.TrimSuffix(planOutcome(p), "."), Subtitle: planTitle(p) + "."}
	if len(p.Buckets) > 0 {
		figure.Subtitle += " A limit on or above its curve admits this traffic."
	}
	for _, f := range p.Findings {
		if f.Rule == "limit-left-out" {
			sentence, _, _ := strings.Cut(f.Message, ":")
			figure.Caveats = append(figure.Caveats, sentence+".")
		}
	}
	if p.Model != nil {
		figure.Caveats = append(figure.Caveats, modelSentence(p.Model))
	}
	for _, b := range p.Buckets {
		if len(b.Curve) > 0 {
			figure.Panels = append(figure.Panels, bucketPanel(b, time.Duration(p.Horizon)))
		}
	}
	for _, q := range p.Quotas {
		if len(q.Curve) > 0 {
			figure.Panels = append(figure.Panels, quotaPanel(q))
		}
	}
	return figure.Figure(o)
}

func bucketPanel(b plan.Bucket, horizon time.Duration) chart.CurvePanel {
	curve, bound := chart.Line{Name: "least burst"}, chart.Line{Name: "qps × " + words.Clock(horizon), Dashed: true}
	for _, n := range b.Curve {
		curve.Points = append(curve.Points, chart.Point{X: float64(n.QPS), Y: float64(n.Burst)})
		bound.Points = append(bound.Points, chart.Point{X: float64(n.QPS), Y: float64(n.QPS) * horizon.Seconds()})
	}
	mark := func(name string, n plan.Numbers) chart.Mark {
		return chart.Mark{Name: name + ": " + n.String(), X: float64(n.QPS), Y: float64(n.Burst)}
	}
	panel := chart.CurvePanel{
		Heading: string(b.Limit.Type), X: chart.Axis{Label: "qps, in events/s", Log: true}, Y: chart.Axis{Label: "burst, in events", Log: true},
		Lines: []chart.Line{curve, bound}, Marks: []chart.Mark{mark("plan", plan.NumbersOf(b.Limit))},
	}
	if b.QPSFrom == plan.FromRoutine || b.BurstFrom == plan.FromRoutine {
		panel.Marks = append(panel.Marks, mark("routine work", *b.Routine))
	}
	if b.Current != nil && !b.Kept() {
		panel.Marks = append(panel.Marks, mark("current", plan.NumbersOf(*b.Current)))
	}
	return panel
}

func quotaPanel(q plan.Quota) chart.CurvePanel {
	share := func(c plan.Candidate) float64 { return float64(c.Rejected) / float64(q.Counters) }
	var curve chart.Line
	for _, c := range q.Curve {
		if c.Limit > 0 {
			curve.Points = append(curve.Points, chart.Point{X: float64(c.Limit), Y: share(c)})
		}
	}
	panel := chart.CurvePanel{
		Heading: q.Name, Lines: []chart.Line{curve},
		X: chart.Axis{Label: fmt.Sprintf("%ss per %s", q.Unit(), q.Window), Log: true}, Y: chart.Axis{Label: "quiet users rejected at least once", Share: true},
	}
	for _, c := range []plan.Candidate{q.Candidates[len(q.Candidates)-1], q.Candidates[0]} {
		panel.Marks = append(panel.Marks, chart.Mark{Name: c.Name + ": " + Int(c.Limit).Text, X: float64(c.Limit), Y: share(c)})
	}
	return panel
}
