package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Run shows what one or several configs did to the same traffic.
func Run(title string, runs []*sim.Result) Output {
	return Output{
		Document: Document{Title: title, Answer: runAnswer(runs), Sections: runSections(runs)},
		CSV:      runCSV(runs),
		JSON: asJSON(struct {
			Version int           `json:"version"`
			Runs    []*sim.Result `json:"runs"`
		}{jsonVersion, runs}),
	}
}

func runAnswer(runs []*sim.Result) []string {
	var lines []string
	for _, r := range runs {
		if line := outcome(r); len(runs) == 1 {
			lines = append(lines, line)
		} else {
			lines = append(lines, r.Config+": "+line)
		}
	}
	return append(lines, shape(runs[0]))
}

func outcome(r *sim.Result) string {
	all := limiter.Count(r.Events, r.Noun())
	part := fmt.Sprintf("%s of %s (%s)", Int(r.Rejected).Text, all, limiter.Share(r.Rejected, r.Events))
	var line string
	switch {
	case r.Profile() && r.Recorded == nil:
		return all + ". No limits were given: add --config or --limit to see what they would refuse."
	case r.Profile():
		line = "The server refused " + part
	case r.Rejected == 0:
		line = "Rejected none of " + all
	default:
		line = "Rejected " + part
	}
	if r.Noisy > 0 && r.Noisy < r.Events && r.Rejected > 0 {
		line += fmt.Sprintf("; collateral: %s of the %s quiet ones", cmp.Or(strings.TrimPrefix(Int(r.Collateral).Text, "0"), "none"), Int(r.Events-r.Noisy).Text)
	}
	if len(r.LeftOut) > 0 {
		line += ", with " + strings.Join(r.LeftOut, " and ") + " left out"
	}
	if t := r.Tokens; t != nil && r.DutyCycle > 0 {
		line += fmt.Sprintf(". Of the %s admitted, %s passed unmetered; the lapses added %s", limiter.Count(t.Admitted, "token"), Int(t.Unmetered).Text, Int(t.Excess).Text)
	} else if t != nil {
		line += ". The admitted ones used " + limiter.Count(t.Admitted, "token")
	}
	if r.Estimate {
		line += ". This is an estimate"
	}
	return line + "."
}

func shape(r *sim.Result) string {
	span := time.Duration(r.Timeline.End - r.Timeline.Start)
	line := fmt.Sprintf("Over %s: mean %s/s, peak %s/s", limiter.Clock(span), meanRate(r, r.Events).Text, Int(r.Timeline.Events.Highest()).Text)
	if r.Replicas > 1 {
		line += fmt.Sprintf(", on %d replicas", r.Replicas)
	}
	if r.Exempt > 0 {
		line += fmt.Sprintf("; %s more were exempt", Int(r.Exempt).Text)
	}
	if r.Recorded != nil && r.Recorded.Failed > 0 {
		line += fmt.Sprintf("; %s more failed", Int(r.Recorded.Failed).Text)
	}
	return line + "."
}

func meanRate(r *sim.Result, events int64) Cell {
	rate := float64(events) / max(1, time.Duration(r.Timeline.End-r.Timeline.Start).Seconds())
	places := 0
	for bound := 100.0; rate < bound && places < 6; bound /= 10 {
		places++
	}
	return Number(rate, limiter.Decimal(rate, places))
}

// runSections is all of a replay's report but its answer.
func runSections(runs []*sim.Result) []Section {
	first := runs[0]
	sections := []Section{
		{Label: "Recorded and predicted", Table: recordedTable(runs)},
		{Label: "Limits", Table: limitTable(runs)},
		{Label: "What got through", Table: tokenTable(runs)},
		{Label: "Streams", Table: streamTable(runs)},
		{Heading: "Top keys", Table: keyTable(runs), Detail: true},
		{Heading: "Findings", Bullets: findings(runs)},
		{Heading: "Expectations", Table: expectationTable(runs)},
		{Heading: "Notes", Bullets: first.Notes},
	}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Bullets) == 0 && (s.Table == nil || len(s.Table.Rows) == 0) })
}

// findings names a finding's config unless all the configs share it.
func findings(runs []*sim.Result) []string {
	var lines []string
	for i, r := range runs {
		for _, f := range r.Findings {
			if slices.ContainsFunc(runs, func(other *sim.Result) bool { return !slices.Contains(other.Findings, f) }) {
				lines = append(lines, r.Config+": "+f.Message)
			} else if i == 0 {
				lines = append(lines, f.Message)
			}
		}
	}
	return lines
}
