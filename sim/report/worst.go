package report

import (
	"fmt"
	"strconv"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/sweep"
	"github.com/ratelab/ratelab/sim/tally"
)

func worstCell(w *tally.Worst) Cell {
	if w == nil {
		return Dash
	}
	return Number(w.Multiple, fmt.Sprintf("%sx (%s in %s)", words.Decimal(w.Multiple, 2), Int(w.Spent).Text, w.Window))
}

// worstAtPoint names the limit too, if there are several.
func worstAtPoint(p *sweep.Point) Cell {
	l := p.Worst()
	if l == nil {
		return Dash
	}
	cell := worstCell(l.Worst)
	if len(p.Limits) > 1 {
		cell.Text += " of " + Text(l.Name).Text
	}
	return cell
}

// withWorstWindows adds columns to a sweep's CSV, if its limits have windows.
func withWorstWindows(table *Table, s *sweep.Sweep) *Table {
	if countPoints(s, func(p *sweep.Point) bool { return p.Worst() != nil }) == 0 {
		return table
	}
	table.Columns = append(table.Columns, "worst_limit", "worst_spent", "worst_multiple")
	for i := range s.Points {
		cells := []Cell{Text(""), Text(""), Text("")}
		if l := s.Points[i].Worst(); l != nil {
			multiple := Number(l.Worst.Multiple, strconv.FormatFloat(l.Worst.Multiple, 'f', -1, 64))
			cells = []Cell{Text(l.Name), Int(l.Worst.Spent), multiple}
		}
		table.Rows[i] = append(table.Rows[i], cells...)
	}
	return table
}
