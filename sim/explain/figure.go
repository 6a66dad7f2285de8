package explain

import (
	"fmt"
	"image/color"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// Figure draws the worst incident: who asked for the allowance, and who lost what. With none, it draws the traffic.
func (e *Explanation) Figure(o chart.Options) (chart.Figure, error) {
	t := e.log.Traffic
	var caveats []string
	for _, a := range e.accounts {
		caveats = append(caveats, report.Messages(a.Warnings)...)
	}
	caveats = caveats[:min(2, len(caveats))]
	all := e.byHarm()
	if len(all) == 0 {
		bins := newBins(t.Start, t.End)
		counts := bins.empty()
		for event := range t.Events {
			bins.add(counts, event.At)
		}
		p := bins.panel("All traffic", e.noun())
		bins.stack(p, layer{e.noun() + "s", counts, chart.Blue})
		return chart.NewFigure(o, "The log shows no rejections", t.Name, caveats, bins.grid(t.Origin, p)), nil
	}

	in := all[0]
	log := in.Limit.Log
	began, ended := log.Events[in.Decided[0]].At, log.Events[in.Decided[len(in.Decided)-1]].At
	margin := max(time.Second, (ended-began)/4)
	bins := newBins(max(log.Traffic.Start, began-margin), min(log.Traffic.End, ended+margin))
	subtitle := fmt.Sprintf("%s. %s", t.Name, e.period(in.From, in.To))
	if len(all) > 1 {
		subtitle += fmt.Sprintf(", the worst of %s", words.Count(int64(len(all)), "incident"))
	}
	grid := bins.grid(log.Traffic.Origin, in.panels(bins)...)
	return chart.NewFigure(o, in.headline(), subtitle+".", caveats, grid), nil
}

func (in entry) headline() string {
	title := chart.Brief(in.Title)
	switch {
	case in.Culprit == nil && !in.Limit.MayBeKeyed && in.Senders > 1:
		return fmt.Sprintf("%s rejected %s, and no one sender is to blame", capitalized(title), in.count(in.Rejected))
	case in.Culprit == nil:
		return fmt.Sprintf("%s rejected %s", capitalized(title), in.count(in.Rejected))
	case len(in.Victims) == 0:
		return fmt.Sprintf("%s lost %s to %s", capitalized(chart.Brief(in.Culprit.String())), in.count(in.Rejected),
			title)
	}
	return fmt.Sprintf("%s used up %s, and others lost %s",
		capitalized(chart.Brief(in.Culprit.String())), title, in.count(in.VictimsRejected()))
}

// panels draws the events of the incident's bucket, by sender and by verdict.
func (in entry) panels(bins bins) []*chart.Panel {
	type verdicts struct{ passed, rejected []int64 }
	flood, others := verdicts{bins.empty(), bins.empty()}, verdicts{bins.empty(), bins.empty()}
	for _, i := range in.Bucket {
		event := &in.Limit.Log.Events[i]
		group := &others
		if in.Culprit != nil && in.Culprit.Sent(event) {
			group = &flood
		}
		if in.Limit.Rejects(event) {
			bins.add(group.rejected, event.At)
		} else {
			bins.add(group.passed, event.At)
		}
	}
	draw := func(heading string, v verdicts) *chart.Panel {
		p := bins.panel(heading, in.account.Noun)
		bins.stack(p, layer{"let through", v.passed, chart.Blue}, layer{"rejected", v.rejected, chart.Orange})
		return p
	}
	var panels []*chart.Panel
	if in.Culprit == nil {
		panels = append(panels, draw("All senders", others))
	} else {
		panels = append(panels, draw(capitalized(in.Culprit.String()), flood))
		if slices.Max(others.passed)+slices.Max(others.rejected) > 0 {
			panels = append(panels, draw("All other senders under this limit", others))
		}
	}
	if rate := in.Limit.Rate; rate > 0 {
		line := plotter.XYs{{X: bins.from.Seconds(), Y: rate}, {X: bins.to().Seconds(), Y: rate}}
		panels[0].Add(chart.Series{Points: line, Stroke: chart.LimitStroke}, in.Name+" limit",
			incident.Figure(rate)+"/s")
	}
	return panels
}

// bins divide a period into columns of equal width.
type bins struct {
	from, width time.Duration
	count       int
}

func newBins(from, to time.Duration) bins {
	const most = 120
	width := time.Second * ((to-from)/time.Second/most + 1)
	from = from.Truncate(time.Second)
	return bins{from, width, int((to-from)/width) + 1}
}

func (b bins) to() time.Duration { return b.from + time.Duration(b.count)*b.width }

func (b bins) empty() []int64 { return make([]int64, b.count) }

func (b bins) add(counts []int64, at time.Duration) {
	if at >= b.from && at < b.to() {
		counts[(at-b.from)/b.width]++
	}
}

func (b bins) panel(heading, noun string) *chart.Panel {
	p := &chart.Panel{
		Heading: heading, Detail: noun + "s per second",
		X: chart.Scale{Unit: chart.Seconds, Min: b.from.Seconds(), Max: b.to().Seconds()},
	}
	if b.width > time.Second {
		p.Detail += ", mean of each " + words.Clock(b.width)
	}
	return p
}

// A layer is one area of a stack.
type layer struct {
	name   string
	counts []int64
	fill   color.Color
}

// stack draws layers from the bottom up, and names each where the stack is highest.
func (b bins) stack(p *chart.Panel, layers ...layer) {
	sums := b.empty()
	for _, l := range layers {
		for i, n := range l.counts {
			sums[i] += n
		}
	}
	peak, seconds := slices.Index(sums, slices.Max(sums)), b.width.Seconds()
	for _, l := range slices.Backward(layers) {
		s, total := chart.Series{Stepped: true, Fill: l.fill}, int64(0)
		middle := (float64(sums[peak]) - float64(l.counts[peak])/2) / seconds
		for i, n := range l.counts {
			point := plotter.XY{X: (b.from + time.Duration(i)*b.width).Seconds(), Y: float64(sums[i]) / seconds}
			if n == 0 && len(p.Series) == 0 {
				point.Y = 0 // or the top layer would show as a fringe on the one below
			}
			s.Points = append(s.Points, point)
			sums[i] -= n
			total += n
		}
		s.Points = append(s.Points, plotter.XY{X: b.to().Seconds(), Y: s.End()})
		p.Series = append(p.Series, s)
		p.Labels = append(p.Labels, chart.Label{Name: l.name, Note: incident.NoneOr(total), Y: middle, Fill: l.fill})
	}
}

func (b bins) grid(origin time.Time, panels ...*chart.Panel) *chart.Grid {
	heights := []vg.Length{260}
	if len(panels) > 1 {
		heights = []vg.Length{190, 130}
	}
	for _, p := range panels {
		chart.ShareY([]*chart.Panel{p})
		p.Y.Unit = chart.Numbers
	}
	label := "Time since the start"
	if !origin.IsZero() {
		label = "Time since " + origin.UTC().Format(time.DateTime) + " UTC"
	}
	panels[len(panels)-1].X.Label = label
	return &chart.Grid{Stacks: []chart.Stack{{Panels: panels}}, Abreast: 1, Width: 880, Heights: heights}
}
