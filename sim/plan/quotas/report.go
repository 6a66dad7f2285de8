package quotas

import (
	"fmt"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// output is the report. The config is shown in it, unless it is empty.
func (p *Plan) output(config string) report.Output {
	r := sizing.Report{
		Title: p.Title(), Answer: p.servedSentences(), Numbers: quotaSections(p), Bounds: p.Policy.Summary(),
		Config: config,
	}
	return report.Output{
		Document: p.Document(r),
		CSV:      quotaCSV(p),
		JSON: report.AsJSON(struct {
			sizing.Summary
			*Plan
			Runs []*tally.Result `json:"runs"`
		}{p.Summary(r), p, []*tally.Result{p.Proof}}),
	}
}

func quotaSections(p *Plan) []report.Section {
	limits := &report.Table{
		Columns: []string{"limit", "counts", "window", "planned", "with no headroom", "quiet only", "current"},
	}
	candidates := &report.Table{Columns: []string{"limit", "users"}}
	var reasons []string
	for _, q := range p.Quotas {
		limits.Add(report.Text(q.Name), report.Text(q.Unit()+"s"), report.Text(q.Window), report.Int(q.Limit),
			report.When(q.Least > 0 && p.Headroom > 1, report.Int(q.Least)),
			report.When(q.QuietOnly > 0, report.Int(q.QuietOnly)), report.Int(q.Current))
		if q.Least == 0 {
			continue
		}
		reasons = append(reasons, p.reason(&q))
		row := []report.Cell{report.Text(q.Title()), report.Int(q.Counters)}
		for _, c := range q.Candidates {
			if len(candidates.Rows) == 0 {
				candidates.Columns = append(candidates.Columns, c.Name)
			}
			row = append(row, report.Number(float64(c.Limit),
				report.Int(c.Limit).Text+": "+words.Share(int64(c.Rejected), int64(q.Counters))))
		}
		candidates.Add(row...)
	}
	return []report.Section{
		{Table: limits.Without("with no headroom", "quiet only")},
		{Heading: "What set the numbers", Bullets: reasons},
		{
			Heading: "Candidates, and the share of quiet users (counters) that each would reject at least once",
			Table:   candidates,
		},
	}
}

func quotaCSV(p *Plan) *report.Table {
	table := &report.Table{
		Columns: []string{"name", "unit", "window", "limit", "least", "current", "counters", "findings"},
	}
	for i, q := range p.Quotas {
		table.Add(report.Text(q.Name), report.Text(q.Unit()+"s"), report.Text(q.Window), report.Int(q.Limit),
			report.Int(q.Least), report.Int(q.Current), report.Int(q.Counters), p.FindingsCell(i))
	}
	return table
}

// reason says what set a quota.
func (p *Plan) reason(q *Quota) string {
	if p.Serve > 0 {
		return fmt.Sprintf("%s: %s is enough for %s of its %s, taken alone.", q.Title(), words.Count(q.Least, q.Unit()),
			report.Int(q.Counters-q.candidate("", q.Least).Rejected).Text, words.Count(int64(q.Counters), "user"))
	}
	who := "all requests together"
	if q.SetBy.Key != "" {
		who = report.Shorten(q.SetBy.Key)
	}
	return fmt.Sprintf("%s: %s spent %s in the window that opened at %s.",
		q.Title(), who, words.Count(q.SetBy.Spent, q.Unit()), q.SetBy.Start)
}
