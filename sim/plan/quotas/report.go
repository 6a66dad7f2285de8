package report

import (
	"fmt"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/plan"
)

func quotaSections(p *plan.Plan) []Section {
	limits := &Table{Columns: []string{"limit", "counts", "window", "planned", "with no headroom", "quiet only", "current"}}
	candidates := &Table{Columns: []string{"limit", "users"}}
	var reasons []string
	for _, q := range p.Quotas {
		limits.Add(Text(q.Name), Text(q.Unit()+"s"), Text(q.Window), Int(q.Limit),
			when(q.Least > 0 && p.Headroom > 1, Int(q.Least)), when(q.QuietOnly > 0, Int(q.QuietOnly)), Int(q.Current))
		if q.Least == 0 {
			continue
		}
		who := "all requests together"
		if q.SetBy.Key != "" {
			who = shorten(q.SetBy.Key, cellWidth)
		}
		reasons = append(reasons, fmt.Sprintf("%s: %s spent %s in the window that opened at %s.", q.Title(), who, words.Count(q.SetBy.Spent, q.Unit()), q.SetBy.Start))
		row := []Cell{Text(q.Title()), Int(q.Counters)}
		for _, c := range q.Candidates {
			if len(candidates.Rows) == 0 {
				candidates.Columns = append(candidates.Columns, c.Name)
			}
			row = append(row, Number(float64(c.Limit), Int(c.Limit).Text+": "+words.Share(int64(c.Rejected), int64(q.Counters))))
		}
		candidates.Add(row...)
	}
	return []Section{
		{Table: limits.without("with no headroom", "quiet only")},
		{Heading: "What set the numbers", Bullets: reasons},
		{Heading: "Candidates, and the share of quiet users (counters) that each would reject at least once", Table: candidates},
	}
}

func quotaCSV(p *plan.Plan) *Table {
	table := &Table{Columns: []string{"name", "unit", "window", "limit", "least", "current", "counters", "findings"}}
	for i, q := range p.Quotas {
		table.Add(Text(q.Name), Text(q.Unit()+"s"), Text(q.Window), Int(q.Limit), Int(q.Least), Int(q.Current), Int(q.Counters), findingsCell(p.Findings, i))
	}
	return table
}
