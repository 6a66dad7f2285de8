package grid

import (
	"strconv"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/summary"
	"github.com/ratelab/ratelab/sim/sweep"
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
