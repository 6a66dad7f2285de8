package grid

import (
	"fmt"
	"strconv"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/summary"
	"github.com/ratelab/ratelab/sim/sweep"
	"github.com/ratelab/ratelab/sim/tally"
)

// worstAtPoint names the limit too, if there are several.
func worstAtPoint(p *sweep.Point) report.Cell {
	l := p.Worst()
	if l == nil {
		return report.Dash
	}
	cell := summary.WorstCell(l.Worst)
	if len(p.Limits) > 1 {
		cell.Text += " of " + report.Text(l.Name).Text
	}
	return cell
}

// overspendSentence points out the point at which a window runs furthest over its limit, if that is far.
func overspendSentence(s *sweep.Sweep) string {
	var worst *sweep.Point
	for i := range s.Points {
		p := &s.Points[i]
		if l := p.Worst(); l != nil && (worst == nil || l.Worst.Multiple > worst.Worst().Worst.Multiple) {
			worst = p
		}
	}
	if worst == nil || worst.Worst().Worst.Multiple < tally.GrossOvershoot {
		return ""
	}
	l := worst.Worst()
	return fmt.Sprintf("At %s, one window would spend %s times the %s limit.",
		sweep.Describe(s.Axes, worst.Values), words.Decimal(l.Worst.Multiple, 1), report.Shorten(l.Name))
}

// withWorstWindows adds columns to a sweep's CSV, if its limits have windows.
func withWorstWindows(table *report.Table, s *sweep.Sweep) *report.Table {
	if countPoints(s, func(p *sweep.Point) bool { return p.Worst() != nil }) == 0 {
		return table
	}
	table.Columns = append(table.Columns, "worst_limit", "worst_spent", "worst_multiple")
	for i := range s.Points {
		cells := []report.Cell{report.Text(""), report.Text(""), report.Text("")}
		if l := s.Points[i].Worst(); l != nil {
			multiple := report.Number(l.Worst.Multiple, strconv.FormatFloat(l.Worst.Multiple, 'f', -1, 64))
			cells = []report.Cell{report.Text(l.Name), report.Int(l.Worst.Spent), multiple}
		}
		table.Rows[i] = append(table.Rows[i], cells...)
	}
	return table
}
