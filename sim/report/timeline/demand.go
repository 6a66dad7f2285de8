package timeline

import (
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

const (
	demandPanel      = "demand"
	mostDemandPanels = 3
)

// withDemandPanels puts, in the place of the demand panel, one for each of the limits that matter most.
func withDemandPanels(kinds []panelKind, results []*tally.Result) []panelKind {
	var limits []tally.LimitResult
	for _, r := range results {
		for _, l := range r.Limits {
			if l.Details != nil && l.Details.Plot != nil {
				limits = append(limits, l)
			}
		}
	}
	at := slices.IndexFunc(kinds, func(k panelKind) bool { return k.name == demandPanel })
	if at < 0 || len(limits) == 0 {
		return kinds
	}
	slices.SortStableFunc(limits, func(a, b tally.LimitResult) int {
		return slices.Compare(b.Details.Plot.Rank, a.Details.Plot.Rank)
	})
	var names []string
	var panels []panelKind
	for _, l := range limits {
		wanted := len(names) == 0 || len(names) < mostDemandPanels && !l.Details.Plot.Minor
		if wanted && !slices.Contains(names, l.Name) {
			kind := kinds[at]
			kind.build = func(t view) *chart.Panel { return t.demandOn(l.Name, l.Details.Plot.Heading) }
			names, panels = append(names, l.Name), append(panels, kind)
		}
	}
	return slices.Concat(kinds[:at], panels, kinds[at+1:])
}

func (t view) noDemand() *chart.Panel {
	return t.blank("Demand against the limit", "This needs traffic that a limiter may keep waiting")
}

// demandOn draws what was asked of a limit behind what it granted, and over both what it allowed.
func (t view) demandOn(name, heading string) *chart.Panel {
	limit := t.limitNamed(name)
	if limit == nil || limit.Details == nil || limit.Details.Plot == nil {
		return t.blank(heading, "No "+t.noun+" goes there under this config")
	}
	plot := limit.Details.Plot
	p := &chart.Panel{Heading: heading, Detail: plot.Unit, X: t.x, Subject: name}
	if t.Replicas > 1 {
		p.Detail += ", on all replicas together"
	}
	demand := t.follow(plot.Steps, func(s limiter.PlotStep) float64 { return s.Demand })
	granted := t.follow(plot.Steps, func(s limiter.PlotStep) float64 { return s.Granted })
	allowed := t.follow(plot.Steps, func(s limiter.PlotStep) float64 { return s.Limit })
	demand.Fill, granted.Fill, allowed.Stroke = chart.Sky, chart.Blue, chart.LimitStroke
	p.Series = append(p.Series, demand, granted, allowed)

	_, peak := plotter.Range(plotter.YValues{XYer: demand.Points})
	_, mostGranted := plotter.Range(plotter.YValues{XYer: granted.Points})
	least, most := plotter.Range(plotter.YValues{XYer: allowed.Points})
	allowance := words.Decimal(most, 0)
	if words.Decimal(least, 0) != allowance {
		allowance = words.Decimal(least, 0) + " to " + allowance
	}
	// Long queues hold many times the limit, which would flatten all else.
	top, peakNote := farAbove/2*max(1, most, mostGranted), "peak "+words.Decimal(peak, 0)
	if peak > 2*top {
		for i := range demand.Points {
			demand.Points[i].Y = min(demand.Points[i].Y, top)
		}
		peak, peakNote = top, peakNote+", far above ↑"
	}
	p.Labels = append(p.Labels,
		chart.Label{Name: plot.Demand, Note: peakNote, Y: peak, Fill: chart.Sky},
		chart.Label{Name: plot.Limit, Note: allowance, Y: allowed.End(), Stroke: chart.LimitStroke},
		chart.Label{Name: plot.Granted, Y: mostGranted / 2, Fill: chart.Blue})
	return p
}

// follow makes a series of one value of the steps, as far as the panel reaches.
func (t view) follow(steps []limiter.PlotStep, value func(limiter.PlotStep) float64) chart.Series {
	s := chart.Series{Stepped: true}
	end := t.x.Min
	for i, step := range steps {
		if i > 0 && step.Start.Seconds() >= t.x.Max {
			break
		}
		if i == 0 || value(step) != s.End() {
			s.Points = append(s.Points, plotter.XY{X: max(t.x.Min, step.Start.Seconds()), Y: value(step)})
		}
		end = min(t.x.Max, step.End.Seconds())
	}
	s.Points = append(s.Points, plotter.XY{X: end, Y: s.End()})
	return s
}
