package report

import (
	"fmt"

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
func runCSV(runs []*tally.Result) *Table {
	table := &Table{Columns: []string{
		"config", "scope", "name", "events", "admitted", "rejected", "collateral", "exempt", "keys", "evictions",
		"tokens_admitted", "tokens_unmetered", "tokens_excess", "duty_cycle", "note", "basis",
	}}
	var none Cell
	for _, r := range runs {
		add := func(scope, name, note string, tokens *tally.Tokens, dutyCycle float64, counts ...Cell) {
			row := make([]Cell, len(table.Columns))
			copy(row, append([]Cell{Text(r.Config), Text(scope), Text(name)}, counts...))
			tail := row[len(row)-6:]
			if tokens != nil {
				tail[0], tail[1], tail[2] = Int(tokens.Admitted), Int(tokens.Unmetered), Int(tokens.Excess)
			}
			if dutyCycle > 0 {
				tail[3] = Number(dutyCycle, "")
			}
			tail[4], tail[5] = Text(note), Text(string(basisOf(scope, r)))
			table.Add(row...)
		}
		add("total", r.Traffic, "", r.Tokens, r.DutyCycle, Int(r.Events), Int(r.Admitted), Int(r.Rejected),
			Int(r.Collateral), Int(r.Exempt))
		if c := r.Comparison; c != nil {
			add("recorded", r.Traffic, string(c.Result), nil, 0, Int(c.Compared), Int(c.Compared-c.Rejected),
				Int(c.Rejected))
			for _, l := range c.Limits {
				if l.Observed != nil {
					add("recorded-limit", l.Name, string(l.Result), nil, 0, none, none, Int(*l.Observed))
				}
			}
		}
		for _, l := range r.Limits {
			add("limit", l.Name, l.Terms, l.Tokens, l.DutyCycle, Int(l.Events), Int(l.Admitted), Int(l.Rejected),
				Int(l.Collateral), none, Int(l.Keys), Int(l.NumberValues["evictions"]))
		}
		for _, s := range r.Streams {
			add("stream", s.Name, clientNote(s.Client), s.Tokens, s.DutyCycle,
				Int(s.Events), Int(s.Events-s.Rejected), Int(s.Rejected), Int(s.Collateral), Int(s.Exempt))
		}
		for _, k := range keysByLoss(r) {
			if k.Lost > 0 {
				add("key", k.Key.Key, k.limit, nil, 0, Int(k.Events), Int(k.Events-k.Lost), Int(k.Lost))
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
