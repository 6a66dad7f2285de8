// Package grid builds the report of a sweep.
package grid

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/sweep"
)

// Report shows the counts at each point of a grid, and where rejections begin.
func Report(title string, s *sweep.Sweep) report.Output {
	answer := []string{sweepOutcome(s)}
	if smallest := smallestSentence(s); smallest != "" {
		answer = slices.Insert(answer, 0, smallest)
	}
	if overspend := overspendSentence(s); overspend != "" {
		answer = slices.Insert(answer, 0, overspend)
	}
	if hasClients(s) {
		answer = slices.Insert(answer, 0, lossRange(s))
	}
	if met := countPoints(s, func(p *sweep.Point) bool { return p.Met != nil && *p.Met }); s.Points[0].Met != nil {
		answer = append(answer, fmt.Sprintf("The expectations are met at %s of %s.",
			report.Int(met).Text, words.Count(int64(len(s.Points)), "point")))
	}
	if s.SkippedExpectations != "" {
		answer = append(answer, s.SkippedExpectations)
	}
	answer = append(sim.Omissions(s.Findings), answer...)
	var findings []string
	for _, f := range s.Findings {
		if f.Headline != limiter.NotInHeadline {
			answer = append(answer, f.Message)
		} else if !sim.IsOmission(f) {
			findings = append(findings, f.Message)
		}
	}
	return report.Output{
		Document: report.Document{Title: title, Answer: answer, Sections: report.Filled([]report.Section{
			{Heading: "The smallest limits that lose nothing (predicted)", Table: smallestTable(s)},
			{Heading: "Each point (predicted)", Table: addLosses(pointTable(s), s, true)},
			{Heading: "Where " + lossName(s) + " begin (predicted)", Table: thresholdTable(s)},
			{Heading: "Expectations", Bullets: missed(s)},
			{Heading: "Findings", Bullets: findings},
			{Heading: "Notes", Bullets: s.Notes},
		})},
		CSV: addLosses(withWorstWindows(sweepCSV(s), s), s, false),
		JSON: report.AsJSON(struct {
			Version int    `json:"version"`
			Answer  string `json:"answer"`
			*sweep.Sweep
		}{report.JSONVersion, sweepOutcome(s), s}),
	}
}

func countPoints(s *sweep.Sweep, test func(*sweep.Point) bool) (n int) {
	for i := range s.Points {
		if test(&s.Points[i]) {
			n++
		}
	}
	return n
}

func hasNoisy(s *sweep.Sweep) bool {
	return slices.ContainsFunc(s.Points, func(p sweep.Point) bool { return p.Noisy > 0 })
}

// lossName speaks of other tenants only if there is a flood.
func lossName(s *sweep.Sweep) string {
	if hasNoisy(s) {
		return "losses for other tenants"
	}
	return "rejections"
}

func valueCell(value float64) report.Cell { return report.Number(value, humanize.Commaf(value)) }

func sweepOutcome(s *sweep.Sweep) string {
	loss := lossName(s)
	losing := countPoints(s, func(p *sweep.Point) bool { return p.Collateral > 0 })
	holding := countPoints(s, func(p *sweep.Point) bool { return p.Collateral == 0 && p.Events > p.Noisy })
	var line string
	switch {
	case losing+holding == 0:
		line = "There is no traffic but the flood at any point, so nothing shows whether these limits hold"
	case losing == len(s.Points):
		line = fmt.Sprintf("There are %s at every point", loss)
	case len(s.Thresholds) == 1 && s.Thresholds[0].LastPassing != nil && s.Thresholds[0].FirstFailing != nil:
		line = fmt.Sprintf("These limits hold %s; %s begin %s",
			lastPassingText(s.Thresholds[0]), loss, firstFailingText(s.Thresholds[0]))
	case len(s.Thresholds) == 1 && s.Thresholds[0].LastPassing != nil:
		line = fmt.Sprintf("These limits hold %s, as far as the sweep goes, with no %s",
			lastPassingText(s.Thresholds[0]), loss)
	case holding == len(s.Points):
		line = "These limits hold at every point, with no " + loss
	default:
		line = fmt.Sprintf("These limits hold at %s of %s, and there are %s at %s",
			report.Int(holding).Text, words.Count(int64(len(s.Points)), "point"), loss, report.Int(losing).Text)
	}
	if losing+holding > 0 {
		line += " in this prediction"
	}
	if len(s.SkippedLimits) > 0 {
		line += ", with " + strings.Join(s.SkippedLimits, " and ") + " left out"
	}
	if s.Estimate {
		line += ". This is an estimate"
	}
	return line + "."
}

func lastPassingText(e sweep.Threshold) string {
	switch {
	case e.LastPassing == nil:
		return report.Dash.Text
	case e.Variable == sweep.Scale:
		return "up to " + valueText(e.Variable, *e.LastPassing) + " today's traffic"
	case e.Rising:
		return "up to " + valueText(e.Variable, *e.LastPassing)
	}
	return "down to " + valueText(e.Variable, *e.LastPassing)
}

func firstFailingText(e sweep.Threshold) string {
	switch {
	case e.FirstFailing == nil:
		return "not in this sweep"
	case e.LastPassing == nil:
		return "even at " + valueText(e.Variable, *e.FirstFailing)
	}
	return "by " + valueText(e.Variable, *e.FirstFailing)
}

func valueText(variable string, value float64) string {
	if variable == sweep.Scale {
		return valueCell(value).Text + "x"
	}
	return variable + "=" + strconv.FormatFloat(value, 'f', -1, 64)
}

func axisNames(s *sweep.Sweep) []string {
	names := make([]string, len(s.Axes))
	for i, a := range s.Axes {
		names[i] = a.Name
	}
	return names
}

// valueCells has a cell for each axis that has a value.
func valueCells(s *sweep.Sweep, values map[string]float64) []report.Cell {
	var cells []report.Cell
	for _, a := range s.Axes {
		if value, set := values[a.Name]; set {
			cells = append(cells, valueCell(value))
		}
	}
	return cells
}

const othersLost = "other tenants lost"

// sweepRows is how many points a terminal gets. A sweep is read by its rows, so it is more than a screen.
const sweepRows = 400

func pointTable(s *sweep.Sweep) *report.Table {
	counts := []string{"events", "rejected", "share", othersLost, "tokens admitted", "worst window", "lost most to",
		"expectations"}
	table := &report.Table{Screen: sweepRows, Columns: counts}
	noisy := hasNoisy(s)
	for _, p := range s.Points {
		tokens, met, most := report.Dash, report.Dash, sweep.Rejections{}
		if p.Tokens != nil {
			tokens = report.Int(*p.Tokens)
		}
		if p.Met != nil {
			met = report.Text(map[bool]string{true: "met", false: "missed"}[*p.Met])
		}
		for _, l := range p.Limits {
			if l.Collateral > most.Collateral && len(p.Limits) > 1 {
				most = l
			}
		}
		table.Add(report.Int(p.Events), report.Int(p.Rejected), report.Share(p.Rejected, p.Events),
			report.When(noisy, report.Int(p.Collateral)), tokens,
			worstAtPoint(&p), report.When(most.Collateral > 0, report.Text(most.Name)), met)
	}
	// The variables are added last, since a param may share a name with a column that is dropped.
	table.Without(othersLost, "tokens admitted", "worst window", "lost most to", "expectations")
	table.Columns = append(axisNames(s), table.Columns...)
	for i, p := range s.Points {
		table.Rows[i] = append(valueCells(s, p.Values), table.Rows[i]...)
	}
	return table
}

// thresholdTable is for several variables; the answer has the edge of a single one.
func thresholdTable(s *sweep.Sweep) *report.Table {
	if len(s.Thresholds) < 2 || !slices.ContainsFunc(s.Thresholds, func(e sweep.Threshold) bool {
		return e.LastPassing != nil
	}) {
		return nil
	}
	variable := s.Thresholds[0].Variable
	others := slices.DeleteFunc(axisNames(s), func(name string) bool { return name == variable })
	table := &report.Table{Columns: append(others, "the limits hold", lossName(s)), Screen: sweepRows, Uncut: true}
	for _, e := range s.Thresholds {
		table.Add(append(valueCells(s, e.Where), thresholdCell(e.LastPassing, lastPassingText(e)),
			thresholdCell(e.FirstFailing, firstFailingText(e)))...)
	}
	return table
}

func thresholdCell(value *float64, text string) report.Cell {
	if value == nil {
		return report.Text(text)
	}
	return report.Ranked(*value, text)
}

func missed(s *sweep.Sweep) []string {
	var wants []string
	counts := map[string]int64{}
	for _, p := range s.Points {
		for _, want := range p.Missed {
			counts[want]++
			if counts[want] == 1 {
				wants = append(wants, want)
			}
		}
	}
	for i, want := range wants {
		wants[i] = fmt.Sprintf("Missed at %s: %s.", words.Count(counts[want], "point"), want)
	}
	return wants
}

func sweepCSV(s *sweep.Sweep) *report.Table {
	table := &report.Table{
		Columns: append(axisNames(s), "events", "admitted", "rejected", "collateral", "tokens_admitted", "met",
			"left_out"),
	}
	for _, p := range s.Points {
		tokens, met := report.Text(""), report.Text("")
		if p.Tokens != nil {
			tokens = report.Int(*p.Tokens)
		}
		if p.Met != nil {
			met = report.Text(strconv.FormatBool(*p.Met))
		}
		table.Add(append(valueCells(s, p.Values), report.Int(p.Events), report.Int(p.Admitted), report.Int(p.Rejected),
			report.Int(p.Collateral),
			tokens, met, report.Text(strings.Join(s.SkippedLimits, "+")))...)
	}
	return table
}
