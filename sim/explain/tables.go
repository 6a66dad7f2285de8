package explain

import (
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/report"
)

func (e *Explanation) limitsTable() *report.Table {
	table := &report.Table{Columns: []string{"limit", "rejected", "setting", "best fit", "range"}, Uncut: true}
	for _, a := range e.accounts {
		for _, l := range a.Limits {
			name, rejected := report.Text(l.Name), report.Int(l.Rejected)
			if len(l.Numbers) == 0 {
				table.Add(name, rejected, report.Dash, report.Dash, report.Text(l.Sentence))
			}
			for _, n := range l.Numbers {
				best, bounds := report.Number(n.Best, incident.Figure(n.Best)), incident.Bounds(n.Range)
				if n.Exact() {
					bounds = "exactly " + bounds
				}
				table.Add(name, rejected, report.Text(n.Name), report.When(n.Best > 0, best), report.Text(bounds))
			}
		}
	}
	return table
}

func (e *Explanation) timeCell(at sim.Seconds) report.Cell {
	return report.Number(time.Duration(at).Seconds(), e.clock(at))
}

func culpritCell(in entry) report.Cell {
	if in.Culprit == nil {
		return report.Text("none")
	}
	return report.Text(in.Culprit.String())
}

func (e *Explanation) incidentsTable() *report.Table {
	table := &report.Table{
		Columns: []string{"incident", "from", "lasted", "limit", "rejected", "culprit", "others lost"},
		Screen:  screenRows,
	}
	for i, in := range e.byHarm() {
		lasted := time.Duration(in.To - in.From)
		table.Add(report.Int(i+1), e.timeCell(in.From), report.Number(lasted.Seconds(), words.Clock(lasted)),
			report.Text(in.Name), report.Int(in.Rejected), culpritCell(in), report.Int(in.VictimsRejected()))
	}
	return table
}

func (e *Explanation) victimsTable() *report.Table {
	table := &report.Table{Columns: []string{"incident", "limit", "sender", "sent", "rejected", "share"}}
	for i, in := range e.byHarm() {
		for _, v := range in.Victims {
			table.Add(report.Int(i+1), report.Text(in.Name), report.Text(v.String()),
				report.Int(v.Events), report.Int(v.Rejected), report.Share(v.Rejected, v.Events))
		}
	}
	return table
}

func tenantsTable(tenants []tenant, noun string) *report.Table {
	table := &report.Table{Columns: []string{"namespace", noun + "s", "rejected", "share"}, Screen: screenRows}
	for _, t := range tenants {
		table.Add(report.Text(t.Name), report.Int(t.Events), report.Int(t.Rejected), report.Share(t.Rejected, t.Events))
	}
	return table
}

// csv has a row for each incident's culprit, and for each of its victims. Their rejections add up to the incident's.
func (e *Explanation) csv() *report.Table {
	table := &report.Table{Columns: []string{
		"incident", "from", "to", "limit", "key", "role", "namespace", "user", "sender", "rejected",
	}}
	for i, in := range e.byHarm() {
		add := func(role string, attributes map[string]string, name string, rejected int64) {
			table.Add(report.Int(i+1), e.timeCell(in.From), e.timeCell(in.To), report.Text(in.Name),
				report.Text(in.Key),
				report.Text(role), report.Text(attributes["namespace"]), report.Text(attributes["user"]),
				report.Text(name), report.Int(rejected))
		}
		switch rest := in.Rejected - in.VictimsRejected(); {
		case in.Culprit != nil:
			add("culprit", in.Culprit.Attributes, in.Culprit.String(), rest)
		case rest > 0:
			add("unknown", nil, "", rest)
		}
		for _, v := range in.Victims {
			add("victim", v.Attributes, v.String(), v.Rejected)
		}
	}
	return table
}
