package grid

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/sweep"
)

// smallestSentence names the smallest limits that lose nothing. It is empty if no limit was varied, or all lose.
func smallestSentence(s *sweep.Sweep) string {
	if len(s.Smallest) == 0 {
		return ""
	}
	lose := "lose nothing"
	if hasNoisy(s) {
		lose = "cost other tenants nothing"
	}
	if slices.ContainsFunc(s.Axes, func(a sweep.Axis) bool { return !a.Limit && len(a.Values) > 1 }) {
		lose += " under all the traffic that was tried"
	}
	line := fmt.Sprintf("The smallest limits in this sweep that would %s: %s.",
		lose, sweep.Describe(s.Axes, s.Smallest[0]))
	if others := len(s.Smallest) - 1; others == 1 {
		line += " So would " + sweep.Describe(s.Axes, s.Smallest[1]) + "."
	} else if others > 1 {
		line += fmt.Sprintf(" The first table has %d other choices, each lower in one number and higher in another.",
			others)
	}
	return line
}

// smallestTable is for more choices than a sentence holds.
func smallestTable(s *sweep.Sweep) *report.Table {
	if len(s.Smallest) <= 2 {
		return nil
	}
	table := &report.Table{Screen: sweepRows}
	for _, a := range s.Axes {
		if a.Limit {
			table.Columns = append(table.Columns, a.Name)
		}
	}
	for _, values := range s.Smallest {
		table.Add(valueCells(s, values)...)
	}
	return table
}
