package summary

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// outcomeColumns say what one config did to a stream.
var outcomeColumns = []string{"attempts", "rejected", "share", "tokens admitted", "unmetered", "excess", "unenforced"}

// streamTable has a row for each stream, with the configs side by side. Where that
// would be too wide for a screen or a sheet of paper, each config gets a row of its own.
func streamTable(runs []*tally.Result) *report.Table {
	// Beside a kind of limiter that has no exemptions, the table counts every event.
	first := slices.MinFunc(runs, func(a, b *tally.Result) int { return cmp.Compare(a.Exempt, b.Exempt) })
	table := &report.Table{Columns: []string{"stream", first.Noun() + "s", "mean/s", "exempt"}, Screen: screenRows}
	const mostSideBySide = 3
	if len(runs) > mostSideBySide || len(runs) > 1 && first.Tokens != nil {
		table.Columns = slices.Concat(table.Columns, []string{"config"}, outcomeColumns)
		table.Screen *= len(runs)
		for _, stream := range streamOrder(first) {
			for _, r := range runs {
				table.Add(slices.Concat(streamCells(first, stream), []report.Cell{report.Text(r.Config)},
					outcomeCells(r, first, stream))...)
			}
		}
		return table.Without("exempt").Without(outcomeColumns...)
	}
	var optional []string
	for _, r := range runs {
		for _, column := range outcomeColumns {
			if len(runs) > 1 && column != "share" {
				column = r.Config + ": " + column
			}
			optional = append(optional, column)
		}
	}
	table.Columns = append(table.Columns, optional...)
	for _, stream := range streamOrder(first) {
		row := streamCells(first, stream)
		for _, r := range runs {
			row = append(row, outcomeCells(r, first, stream)...)
		}
		table.Add(row...)
	}
	return table.Without("exempt").Without(optional...)
}

// streamCells describe a stream's traffic.
func streamCells(r *tally.Result, stream int) []report.Cell {
	s := r.Streams[stream]
	name := s.Name
	if s.Noisy > 0 && s.Noisy == s.Events {
		name += " (noisy)"
	}
	return []report.Cell{
		report.Text(name), report.Int(s.Events), meanRate(r, s.Events), report.When(r.Exempt > 0, report.Int(s.Exempt)),
	}
}

// outcomeCells fill the outcomeColumns. The first result is the one whose traffic the row shows.
func outcomeCells(r, first *tally.Result, stream int) []report.Cell {
	s, decided := r.Streams[stream], !r.Profile() || r.Comparison != nil
	// Retries and workers send a different number of requests under each config.
	attempts := report.When(s.Client != nil && s.Events != first.Streams[stream].Events, report.Int(s.Events))
	cells := []report.Cell{
		attempts, report.When(decided, report.Int(s.Rejected)),
		report.When(decided, report.Share(s.Rejected, s.Events)),
	}
	cells = append(cells, tokenCells(s.Tokens, r.DutyCycle)...)
	return append(cells, report.When(s.Tokens != nil, dutyCell(r, s.DutyCycle)))
}

// streamOrder is file order, unless only some would fit a screen: then the hardest hit come first.
func streamOrder(r *tally.Result) []int {
	order := make([]int, len(r.Streams))
	for i := range order {
		order[i] = i
	}
	if len(order) > screenRows+1 {
		slices.SortStableFunc(order, func(a, b int) int {
			return cmp.Compare(r.Streams[b].Rejected, r.Streams[a].Rejected)
		})
	}
	return order
}
