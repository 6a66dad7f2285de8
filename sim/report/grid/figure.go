package grid

import (
	"errors"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/sweep"
	"github.com/ratelab/ratelab/sim/tally"
)

// drawnAxes leaves out the variables that have just one value, unless all do.
func drawnAxes(axes []sweep.Axis) []sweep.Axis {
	if drawn := slices.DeleteFunc(slices.Clone(axes),
		func(a sweep.Axis) bool { return len(a.Values) == 1 }); len(drawn) > 0 {
		return drawn
	}
	return axes[:1]
}

// CheckDrawable refuses a sweep that no figure can show.
func CheckDrawable(axes []sweep.Axis) error {
	if len(drawnAxes(axes)) > 2 {
		return errors.New("--plot draws a curve for one variable and a heat map for two, but not more\n" +
			"  fix: vary fewer, or use -o csv")
	}
	return nil
}

// Figure draws a curve for one variable and a heat map for two. For more it returns nil.
func Figure(s *sweep.Sweep, o chart.Options) chart.Figure {
	title, subtitle := strings.TrimSuffix(sweepOutcome(s), "."), s.Traffic
	if hasClients(s) {
		title = strings.TrimSuffix(lossRange(s), ".")
	}
	if s.Config != s.Traffic {
		subtitle += " under " + s.Config
	}
	caveats := timeline.Caveats(&tally.Result{
		SkippedLimits: s.SkippedLimits, Estimate: s.Estimate, Findings: s.Findings,
	})
	switch axes := drawnAxes(s.Axes); len(axes) {
	case 1:
		return chart.Curves{Title: title, Subtitle: subtitle, Caveats: caveats,
			Panels: []chart.CurvePanel{sweepCurve(s, axes[0])}}.Figure(o)
	case 2:
		heat := sweepHeat(s, axes[0], axes[1])
		heat.Title, heat.Subtitle, heat.Caveats = title, subtitle, caveats
		return heat.Figure(o)
	}
	return nil
}

func axisLabel(a sweep.Axis) string {
	switch {
	case a.Name == sweep.Scale:
		return "scale, in multiples of today's traffic"
	case a.Limit && strings.HasSuffix(strings.ToLower(a.Name), ".qps"):
		return a.Name + ", in events/s"
	}
	return a.Name
}

func sweepCurve(s *sweep.Sweep, a sweep.Axis) chart.CurvePanel {
	const decades = 100
	quiet, noisy := chart.Line{Name: "rejected"}, chart.Line{Name: "noisy"}
	for _, p := range s.Points {
		x := p.Values[a.Name]
		quiet.Points = append(quiet.Points, chart.Point{
			X: x, Y: report.Share(p.Collateral, p.Events-p.Noisy).Value, Met: p.Met != nil && *p.Met,
		})
		noisy.Points = append(noisy.Points, chart.Point{X: x, Y: report.Share(p.Rejected-p.Collateral, p.Noisy).Value})
	}
	// A list such as 1,10,100,1000 is spaced by ratio, and a range is not.
	sorted := slices.Sorted(slices.Values(a.Values))
	byRatio := sorted[len(sorted)-1] >= decades*sorted[0] && sorted[len(sorted)/2] < sorted[len(sorted)-1]/4
	panel := chart.CurvePanel{
		X: chart.Axis{Label: axisLabel(a), Log: byRatio}, Y: chart.Axis{Label: "Share rejected", Share: true},
		Lines: []chart.Line{quiet},
	}
	if hasNoisy(s) {
		quiet.Name = "quiet"
		panel.Lines = []chart.Line{quiet, noisy}
	}
	if hasClients(s) {
		panel.Y.Label, panel.Lines = "Share", append(panel.Lines, lossLine(s, a))
	}
	return panel
}

func sweepHeat(s *sweep.Sweep, across, up sweep.Axis) chart.HeatMap {
	heat := chart.HeatMap{XLabel: axisLabel(across), YLabel: axisLabel(up), Measure: "Share rejected"}
	if hasNoisy(s) {
		heat.Measure = "Share of quiet traffic rejected"
	}
	if hasClients(s) {
		heat.Measure = "Share lost, in clients or at the server"
	}
	xs, ys := slices.Sorted(slices.Values(across.Values)), slices.Sorted(slices.Values(up.Values))
	for _, x := range xs {
		heat.Columns = append(heat.Columns, valueCell(x).Text)
	}
	for _, y := range ys {
		heat.Rows, heat.Cells = append(heat.Rows, valueCell(y).Text), append(heat.Cells, make([]chart.Cell, len(xs)))
	}
	for _, p := range s.Points {
		column, _ := slices.BinarySearch(xs, p.Values[across.Name])
		row, _ := slices.BinarySearch(ys, p.Values[up.Name])
		heat.Cells[row][column] = chart.Cell{Part: p.Collateral, Whole: p.Events - p.Noisy, Met: p.Met != nil && *p.Met}
		if cell := &heat.Cells[row][column]; p.Client != nil {
			cell.Part, cell.Whole = p.Client.Lost, p.Client.Emitted
		}
	}
	return heat
}
