package report

import (
	"fmt"
	"time"

	"github.com/ratelab/ratelab/sim/compare"
	"github.com/ratelab/ratelab/sim/tally"
)

// comparisonTable has a row for all the rejections, for each limit's, and for each stretch in which they differ.
func comparisonTable(runs []*tally.Result) *Table {
	columns := []string{"rejections", "observed", "predicted", "with jitter", "result"}
	return byConfig(runs, columns, func(r *tally.Result, add func(...Cell)) {
		c := r.Comparison
		if c == nil || r.Profile() || r.DependsOnDurations() {
			return
		}
		add(Text("whole run"), Int(c.Rejected), Int(c.Predicted), rangeCell(c.Range), Text(string(c.Result)))
		for _, l := range c.Limits {
			observed := Dash
			if l.Observed != nil {
				observed = Int(*l.Observed)
			}
			add(Text("by "+l.Name), observed, When(!l.Skipped, Int(l.Predicted)), rangeCell(l.Range),
				Text(limitResult(l)))
		}
		for _, p := range c.Divergences {
			stretch := fmt.Sprintf("%s to %s", p.From, p.To)
			if p.Limit != "" {
				stretch += ", by " + p.Limit
			}
			add(Ranked(time.Duration(p.From).Seconds(), stretch), Int(p.Observed), Int(p.Predicted), Dash,
				Text(string(compare.Differs)))
		}
	}).Without("with jitter")
}

func rangeCell(counts *[2]int64) Cell {
	switch {
	case counts == nil:
		return Dash
	case counts[0] == counts[1]:
		return Int(counts[0])
	}
	return Number(float64(counts[0]), Int(counts[0]).Text+" to "+Int(counts[1]).Text)
}

func limitResult(l compare.ComparedLimit) string {
	switch {
	case l.Missing:
		return string(l.Result) + ": not in the config"
	case l.Result == compare.Inconclusive:
		return string(l.Result) + ": " + l.WhyInconclusive()
	}
	return string(l.Result)
}
