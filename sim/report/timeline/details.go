package timeline

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// Details holds the figures behind each column that Run draws of a result.
type Details struct {
	Config string      `json:"config"`
	Edges  []string    `json:"edges"`            // where each column starts, and the last ends
	Clocks []string    `json:"clocks,omitempty"` // the wall clock at each column's start
	Rows   []DetailRow `json:"rows"`
}

// A DetailRow is one figure, by column.
type DetailRow struct {
	Name   string  `json:"name"`
	Values []int64 `json:"values"`
	Peaks  []int64 `json:"peaks,omitempty"`  // the busiest second, where a column is wider than one
	Sparse bool    `json:"sparse,omitempty"` // worth showing only where it is not 0
}

// DetailsOf returns a result's figures over time.
func DetailsOf(r *tally.Result) Details {
	t, line := newView(r), &r.Timeline
	m := Details{Config: words.Printable(r.Config)}
	for column := range t.columns + 1 {
		start := time.Duration(line.Start) + t.columnWidth*time.Duration(column)
		m.Edges = append(m.Edges, words.Clock(start))
		if !line.Origin.IsZero() {
			m.Clocks = append(m.Clocks, wallClock(line.Origin.Add(start)))
		}
	}
	add := func(name string, s tally.Series, sparse bool) {
		if s.Sum == nil || sparse && s.Highest() == 0 {
			return
		}
		row := DetailRow{Name: words.Printable(name), Values: t.regroup(s.Sum, tally.Total), Sparse: sparse}
		if t.columnWidth > time.Second {
			row.Peaks = t.peaks(s)
		}
		m.Rows = append(m.Rows, row)
	}
	add(t.noun+"s", line.Events, false)
	if t.hasVerdicts() {
		basis := " (" + string(r.Basis) + ")"
		add("admitted"+basis, line.Admitted, false)
		add("rejected"+basis, line.Rejected, false)
	}
	if r.Noisy > 0 {
		add("quiet, yet rejected", line.Collateral, false)
	}
	for i, limit := range r.Limits {
		add("rejected by "+chart.Brief(limit.Name), line.Limits[i], true)
	}
	if !r.Profile() {
		add("rejected (observed)", line.Observed, false)
	}
	add("tokens admitted", line.Tokens, false)
	if r.KeyDetail != nil {
		lows := t.lows(envelope(r.KeyDetail.Remaining, math.Min), t.columnWidth)
		row := DetailRow{Name: words.Printable("least left for " + t.keyName())}
		for _, low := range slices.Concat(lows, slices.Repeat(lows[len(lows)-1:], t.columns))[:t.columns] {
			row.Values = append(row.Values, int64(math.Floor(low)))
		}
		m.Rows = append(m.Rows, row)
	}
	return m
}
