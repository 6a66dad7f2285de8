package summary

import (
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// A notedRow is a row of runCSV with figures that have no columns of their own, and so go in its note.
type notedRow struct {
	scope, name, note string
	counts            []report.Cell // events, admitted and rejected, as far as it has them
}

// notedRows gives a result's range, the tables of its kind of limiter, and its changes from a baseline.
func notedRows(r *tally.Result) (rows []notedRow) {
	counts := func(events, rejected int64) []report.Cell {
		return []report.Cell{report.Int(events), report.Int(events - rejected), report.Int(rejected)}
	}
	if bounds := r.RejectedRange; bounds != nil {
		rows = append(rows, notedRow{"range", "least", "", counts(r.Events, bounds[0])},
			notedRow{"range", "most", "", counts(r.Events, bounds[1])})
	}
	for _, table := range ownTables(r) {
		for _, row := range table.Rows {
			rows = append(rows, notedRow{scope: "detail", name: row.Cells[0].Text, note: noteOf(table.Columns, row)})
		}
	}
	if r.Change == nil {
		return rows
	}
	addEffects := func(scope string, effects []tally.Effect) {
		for _, e := range effects {
			note := fmt.Sprintf("%d rejected under the baseline", e.RejectedBefore)
			rows = append(rows, notedRow{scope, partyName(e.Party), note, counts(e.Events, e.Rejected)})
		}
	}
	addEffects("loss", r.Change.Losses)
	addEffects("gain", r.Change.Gains)
	for _, m := range r.Change.Moves {
		note := fmt.Sprintf("from the %s %s to %s", m.Label, m.From, m.To)
		rows = append(rows, notedRow{"move", partyName(m.Party), note, []report.Cell{report.Int(m.Events)}})
	}
	return rows
}

func noteOf(columns []string, row limiter.Row) string {
	var parts []string
	for i, cell := range row.Cells {
		if cell.Text != "" {
			parts = append(parts, columns[i]+": "+cell.Text)
		}
	}
	return strings.Join(parts, "; ")
}
