package summary

import (
	"fmt"
	"time"

	"github.com/ratelab/ratelab/sim/compare"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// comparisonTable has a row for all the rejections, for each limit's, and for each stretch in which they differ.
func comparisonTable(runs []*tally.Result) *report.Table {
	columns := []string{"rejections", "observed", "predicted", "with jitter", "result"}
	return byConfig(runs, columns, func(r *tally.Result, add func(...report.Cell)) {
		c := r.Comparison
		if c == nil || r.Profile() || r.DependsOnDurations() {
			return
		}
		add(report.Text("whole run"), report.Int(c.Rejected), report.Int(c.Predicted), rangeCell(c.Range),
			report.Text(string(c.Result)))
		for _, l := range c.Limits {
			observed := report.Dash
			if l.Observed != nil {
				observed = report.Int(*l.Observed)
			}
			add(report.Text("by "+l.Name), observed, report.When(!l.Skipped, report.Int(l.Predicted)),
				rangeCell(l.Range),
				report.Text(limitResult(l)))
		}
		for _, p := range c.Divergences {
			stretch := fmt.Sprintf("%s to %s", p.From, p.To)
			if p.Limit != "" {
				stretch += ", by " + p.Limit
			}
			add(report.Ranked(time.Duration(p.From).Seconds(), stretch), report.Int(p.Observed),
				report.Int(p.Predicted), report.Dash,
				report.Text(string(compare.Differs)))
		}
	}).Without("with jitter")
}

func rangeCell(counts *[2]int64) report.Cell {
	switch {
	case counts == nil:
		return report.Dash
	case counts[0] == counts[1]:
		return report.Int(counts[0])
	}
	return report.Number(float64(counts[0]), report.Int(counts[0]).Text+" to "+report.Int(counts[1]).Text)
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
