package summary

import (
	"fmt"

	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// basisOf says whether the counts in a row of runCSV are observed or predicted.
func basisOf(scope string, r *tally.Result) tally.Basis {
	switch scope {
	case "recorded", "recorded-limit":
		return tally.Observed
	case "total", "limit", "stream", "key", "range", "gain", "loss":
		return r.Basis
	}
	return ""
}

// runCSV has a row for each total, limit, stream and top key, and for what qualifies them.
func runCSV(runs []*tally.Result) *report.Table {
	table := &report.Table{Columns: []string{
		"config", "scope", "name", "events", "admitted", "rejected", "collateral", "exempt", "keys", "evictions",
		"tokens_admitted", "tokens_unmetered", "tokens_excess", "duty_cycle", "note", "basis",
	}}
	var none report.Cell
	for _, r := range runs {
		add := func(scope, name, note string, tokens *tally.Tokens, dutyCycle float64, counts ...report.Cell) {
			row := make([]report.Cell, len(table.Columns))
			copy(row, append([]report.Cell{report.Text(r.Config), report.Text(scope), report.Text(name)}, counts...))
			tail := row[len(row)-6:]
			if tokens != nil {
				tail[0], tail[1], tail[2] = report.Int(tokens.Admitted), report.Int(tokens.Unmetered),
					report.Int(tokens.Excess)
			}
			if dutyCycle > 0 {
				tail[3] = report.Number(dutyCycle, "")
			}
			tail[4], tail[5] = report.Text(note), report.Text(string(basisOf(scope, r)))
			table.Add(row...)
		}
		add("total", r.Traffic, "", r.Tokens, r.DutyCycle, report.Int(r.Events), report.Int(r.Admitted),
			report.Int(r.Rejected),
			report.Int(r.Collateral), report.Int(r.Exempt))
		if c := r.Comparison; c != nil {
			add("recorded", r.Traffic, string(c.Result), nil, 0, report.Int(c.Compared),
				report.Int(c.Compared-c.Rejected),
				report.Int(c.Rejected))
			for _, l := range c.Limits {
				if l.Observed != nil {
					add("recorded-limit", l.Name, string(l.Result), nil, 0, none, none, report.Int(*l.Observed))
				}
			}
		}
		for _, l := range r.Limits {
			add("limit", l.Name, l.Terms, l.Tokens, l.DutyCycle, report.Int(l.Events), report.Int(l.Admitted),
				report.Int(l.Rejected),
				report.Int(l.Collateral), none, report.Int(l.Keys), report.Int(l.NumberValues["evictions"]))
		}
		for _, s := range r.Streams {
			add("stream", s.Name, clientNote(s.Client), s.Tokens, s.DutyCycle,
				report.Int(s.Events), report.Int(s.Events-s.Rejected), report.Int(s.Rejected), report.Int(s.Collateral),
				report.Int(s.Exempt))
		}
		for _, k := range keysByLoss(r) {
			if k.Lost > 0 {
				add("key", k.Key.Key, k.limit, nil, 0, report.Int(k.Events), report.Int(k.Events-k.Lost),
					report.Int(k.Lost))
			}
		}
		for _, row := range notedRows(r) {
			add(row.scope, row.name, row.note, nil, 0, row.counts...)
		}
		for _, f := range r.Findings {
			add("finding", f.Rule, f.Message, nil, 0)
		}
		for _, e := range r.Expectations {
			add("expectation", metOrFailed(e), fmt.Sprintf("wanted %s; got %s", e.Want, e.Got), nil, 0)
		}
	}
	return table
}
