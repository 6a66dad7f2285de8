package grid

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/sweep"
)

func hasClients(s *sweep.Sweep) bool { return s.Points[0].Client != nil }

// lostShare returns the share of a point's emitted events that were lost. The point must have clients.
func lostShare(p sweep.Point) report.Cell { return report.Share(p.Client.Lost, p.Client.Emitted) }

// lossRange says how much is lost on the whole way, since clients both add to the rejections and make up for them.
func lossRange(s *sweep.Sweep) string {
	byLoss := func(a, b sweep.Point) int { return cmp.Compare(lostShare(a).Value, lostShare(b).Value) }
	best, worst := slices.MinFunc(s.Points, byLoss), slices.MaxFunc(s.Points, byLoss)
	if byLoss(best, worst) == 0 {
		return fmt.Sprintf("Of all that is emitted, %s is lost at every point, in clients or at the server.",
			lostShare(best).Text)
	}
	return fmt.Sprintf("Of all that is emitted, between %s (at %s) and %s (at %s) is lost, "+
		"in clients or at the server.",
		lostShare(best).Text, sweep.Describe(s.Axes, best.Values),
		lostShare(worst).Text, sweep.Describe(s.Axes, worst.Values))
}

// addLosses gives a table that has a row for each point the columns of the clients' losses, if there are clients.
func addLosses(table *report.Table, s *sweep.Sweep, withShare bool) *report.Table {
	if !hasClients(s) {
		return table
	}
	table.Columns = append(table.Columns, "emitted", "lost")
	if withShare {
		table.Columns = append(table.Columns, "share lost")
	}
	for i, p := range s.Points {
		table.Rows[i] = append(table.Rows[i], report.Int(p.Client.Emitted), report.Int(p.Client.Lost),
			lostShare(p))[:len(table.Columns)]
	}
	return table
}

func lossLine(s *sweep.Sweep, a sweep.Axis) chart.Line {
	line := chart.Line{Name: "lost, of all emitted"}
	for _, p := range s.Points {
		line.Points = append(line.Points, chart.Point{X: p.Values[a.Name], Y: lostShare(p).Value})
	}
	return line
}
