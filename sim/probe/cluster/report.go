package cluster

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/probe"
	"github.com/ratelab/ratelab/sim/report"
)

type resultJSON struct {
	Version    int               `json:"version"`
	Server     string            `json:"server"`
	Requests   int               `json:"requests"`
	Seconds    float64           `json:"seconds"`
	Limits     []limitJSON       `json:"limits"`
	NotReached []eventlimit.Type `json:"notReached"`
	Checks     []check           `json:"checks,omitempty"`
	Findings   []limiter.Finding `json:"findings"`
}

type limitJSON struct {
	Type       eventlimit.Type `json:"type"`
	QPS        float64         `json:"qps"`
	Burst      float64         `json:"burst"`
	QPSRange   probe.Bounds    `json:"qpsRange"`
	BurstRange probe.Bounds    `json:"burstRange"`
}

// Output implements probe.Result.
func (r *Result) Output() report.Output {
	data := resultJSON{
		Version: report.JSONVersion, Server: r.server, Requests: r.requests,
		Seconds: r.elapsed.Round(time.Millisecond).Seconds(), Limits: []limitJSON{}, Checks: r.checks,
		NotReached: append([]eventlimit.Type{}, r.notReached...), Findings: append([]limiter.Finding{}, r.findings...),
	}
	table := &report.Table{Columns: []string{"limit", "qps", "burst", "possible qps", "possible burst"}}
	for _, m := range r.limits {
		data.Limits = append(data.Limits,
			limitJSON{m.Type, m.Rate.Best, m.Capacity.Best, probe.BoundsOf(m.Rate), probe.BoundsOf(m.Capacity)})
		table.Add(report.Text(string(m.Type)), probe.Cell(m.Rate.Best), probe.Cell(m.Capacity.Best),
			report.Text(probe.Describe(m.Rate)), report.Text(probe.Describe(m.Capacity)))
	}
	var checks []string
	for _, c := range r.checks {
		checks = append(checks, fmt.Sprintf("%s: %s. %s", c.Type, c.Result, c.Reason))
	}
	sections := report.Filled([]report.Section{
		{Heading: "Limits (measured)", Table: table},
		{Heading: "Compared with " + r.configName, Bullets: checks},
		{Heading: "Findings", Bullets: report.Messages(r.findings)},
	})
	return report.Output{
		Document: report.Document{Title: "Probe of " + r.server, Answer: r.answer(), Sections: sections},
		CSV:      r.csv(),
		JSON:     report.AsJSON(data),
	}
}

func (r *Result) answer() []string {
	effort := probe.Effort(r.requests, r.elapsed)
	if len(r.checks) > 0 {
		lines := []string{r.conclusion()}
		if rest := r.typesWith(notConfirmed); len(rest) > 0 {
			lines = append(lines, "Not confirmed: "+list(rest)+".")
		}
		return append(lines, effort)
	}
	var found []string
	for _, m := range r.limits {
		caution := ""
		if m.Type == eventlimit.Server {
			caution = ", or more if others were writing events"
		} else if !m.isPrecise() {
			caution = ", as a rough guess"
		}
		found = append(found, fmt.Sprintf("%s (qps %s, burst %s%s)",
			m.Type, probe.Number(m.Rate.Best), probe.Number(m.Capacity.Best), caution))
	}
	for _, t := range r.noFit {
		found = append(found, string(t)+" (no single bucket fits)")
	}
	lines := []string{"The probe reached no limit."}
	if len(found) > 0 {
		lines[0] = fmt.Sprintf("Found %s: %s.",
			words.Count(int64(len(found)), "limit"), english.WordSeries(found, "and"))
	}
	if len(r.notReached) > 0 {
		lines = append(lines, "Not reached: "+list(r.notReached)+". "+
			"A limit that is too high for this probe looks the same as none.")
	}
	return append(lines, effort)
}

// conclusion sums up the checks against a config.
func (r *Result) conclusion() string {
	if types := r.typesWith(differs); len(types) > 0 {
		return fmt.Sprintf("The server differs from %s in: %s.", r.configName, list(types))
	}
	if types := r.typesWith(confirmed); len(types) > 0 {
		return fmt.Sprintf("Confirmed: %s. The server agrees with %s to within 5%%.", list(types), r.configName)
	}
	return fmt.Sprintf("The probe could confirm none of the limits in %s.", r.configName)
}

func list(types []eventlimit.Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = string(t)
	}
	return english.WordSeries(names, "and")
}

// csv has a row for each type.
func (r *Result) csv() *report.Table {
	table := &report.Table{Columns: []string{
		"type", "reached", "check", "qps", "burst", "qps_min", "qps_max", "burst_min", "burst_max",
	}}
	for _, t := range eventlimit.Types {
		row := []report.Cell{report.Text(string(t)), report.Text(fmt.Sprint(!slices.Contains(r.notReached, t))), {}}
		if i := slices.IndexFunc(r.checks, func(c check) bool { return c.Type == t }); i >= 0 {
			row[2] = report.Text(string(r.checks[i].Result))
		}
		if i := slices.IndexFunc(r.limits, func(m measured) bool { return m.Type == t }); i >= 0 {
			m := r.limits[i]
			row = slices.Concat(row, []report.Cell{probe.Cell(m.Rate.Best), probe.Cell(m.Capacity.Best)},
				probe.BoundsOf(m.Rate).Cells(), probe.BoundsOf(m.Capacity).Cells())
		}
		table.Add(append(row, make([]report.Cell, len(table.Columns)-len(row))...)...)
	}
	return table
}
