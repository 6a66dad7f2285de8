// Package summary builds the report of a run or a load, with its answer first.
package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// Run shows what one or several configs did to the same traffic.
func Run(title string, runs []*tally.Result) report.Output {
	leads, rest := runAnswer(runs)
	leads = slices.Concat(headlines(runs, limiter.BeforePrediction), leads, changeSentences(runs),
		headlines(runs, limiter.AfterPrediction), headlines(runs, limiter.AmongCaveats))
	if r := runs[0]; len(runs) == 1 && r.HasDetails() && r.Collateral > 0 && r.Kind.Advice != "" {
		leads = append(leads, "To lose less, "+r.Kind.Advice+".")
	}
	return report.Output{
		Document: report.Document{
			Title: title, Alerts: unmet(runs),
			Answer: slices.Concat(leads, rest, []string{Overview(runs[0])}), Leads: len(leads),
			Sections: runSections(runs, runs[0]),
		},
		CSV: runCSV(runs),
		JSON: report.AsJSON(struct {
			Version int             `json:"version"`
			Runs    []*tally.Result `json:"runs"`
		}{report.JSONVersion, runs}),
	}
}

// runAnswer gives what a reader must not miss, and then the totals behind it.
func runAnswer(runs []*tally.Result) (leads, rest []string) {
	first := runs[0]
	leads = append(sim.Omissions(first.Findings), upFront(first, tally.FairnessRule)...)
	skipped := upFront(first, tally.SkippedRule)
	leads = append(leads, clientOutcomes(runs)...)
	if first.Profile() {
		leads = slices.Concat(leads, []string{outcome(first)}, failures(first, nil))
		return leads, append(skipped, whoLost(first)...)
	}
	if c := first.Comparison; c != nil {
		leads = append(leads, observedLead(first)+partOf(c.Rejected, c.Compared, first.Noun())+".")
		return slices.Concat(leads, failures(first, nil), predictions(runs)), append(skipped, meaning(runs)...)
	}
	if said := meaning(runs); len(said) > 0 {
		return append(leads, said...), append(skipped, predictions(runs)...)
	}
	return append(leads, predictions(runs)...), skipped
}

// meaning says who would lose what and why, and then what to do or which config is better.
func meaning(runs []*tally.Result) (lines []string) {
	if slices.ContainsFunc(runs, func(r *tally.Result) bool { return r.ClientTotal().Retried() }) {
		return nil // a rejected attempt is then no loss, and clientOutcomes says what is
	}
	if len(runs) > 1 {
		lines = append(lines, whichIsBetter(runs))
	}
	for _, r := range runs {
		said := []string{overspend(r), whoLoses(r)}
		if r.HasDetails() {
			said = []string{whoSharesWithFlood(r)} // its kind of limiter says the rest in its findings
		} else if len(runs) == 1 {
			said = append(said, whatToDo(r))
		}
		for _, sentence := range said {
			if sentence != "" && len(runs) > 1 {
				lines = append(lines, r.Config+": "+sentence)
			} else if sentence != "" {
				lines = append(lines, sentence)
			}
		}
	}
	return lines
}

// upFront returns the findings of a rule that the answer has in place of the list of findings.
func upFront(r *tally.Result, rule string) (lines []string) {
	for _, f := range r.Findings {
		if f.Rule == rule {
			lines = append(lines, f.Message)
		}
	}
	return lines
}

// failures counts the requests that got no verdict. Some may have been rejected, though not by these limits.
func failures(r *tally.Result, causes []string) []string {
	if r.Comparison == nil || r.Comparison.Failed == 0 {
		return nil
	}
	line := "Not counted in that: " + words.Count(r.Comparison.Failed, "more "+r.Noun()) + " failed"
	if len(causes) > 0 {
		line += ", with " + english.WordSeries(causes, "and")
	}
	return []string{line + "."}
}

// predictions has each config's outcome, and how it compares with what a server did.
func predictions(runs []*tally.Result) (lines []string) {
	for _, r := range runs {
		if r.Profile() {
			continue
		}
		config := ""
		if len(runs) > 1 {
			config = r.Config + ": "
		}
		if r.Baseline {
			config = "Baseline, " + config
		}
		lines = append(lines, config+outcome(r))
		if r.Comparison != nil && !r.DependsOnDurations() {
			lines = append(lines, config+r.Comparison.Conclusion())
		}
	}
	return lines
}

func observedLead(r *tally.Result) string {
	if r.RejectedByFairness > 0 {
		return "Observed: of the rest, the server rejected "
	}
	return "Observed: the server rejected "
}

func partOf(rejected, events int64, noun string) string {
	return fmt.Sprintf("%s of %s (%s)",
		report.Int(rejected).Text, words.Count(events, noun), words.Share(rejected, events))
}

// heading says whether the rejections in a table are observed or predicted.
func heading(text string, r *tally.Result) string {
	if r.Basis == "" {
		return text
	}
	return text + " (" + string(r.Basis) + ")"
}

func outcome(r *tally.Result) string {
	all := words.Count(r.Events, r.Noun())
	part := partOf(r.Rejected, r.Events, r.Noun())
	var line string
	switch {
	case r.Profile() && r.Comparison == nil:
		return all + ". No limits were given: add --config or --limit to see what they would reject."
	case r.Profile():
		line = observedLead(r) + part
	case r.RejectedRange != nil:
		line = rangeSentence(r)
	case r.Rejected == 0:
		line = "Rejected none of " + all + " in this prediction"
	default:
		line = "Rejected " + part + " in this prediction"
	}
	if r.HasFlood() && r.Rejected > 0 {
		line += fmt.Sprintf(", among them %s of the %s outside the flood",
			cmp.Or(strings.TrimPrefix(report.Int(r.Collateral).Text, "0"), "none"), report.Int(r.Events-r.Noisy).Text)
	}
	if len(r.SkippedLimits) > 0 {
		line += ", with " + strings.Join(r.SkippedLimits, " and ") + " left out"
	}
	if t := r.Tokens; t != nil && r.DutyCycle > 0 {
		line += fmt.Sprintf(". Of the %s admitted, %s passed unmetered; the outages added %s",
			words.Count(t.Admitted, "token"), report.Int(t.Unmetered).Text, report.Int(t.Excess).Text)
	} else if t != nil {
		line += ". The admitted ones used " + words.Count(t.Admitted, "token")
	}
	if r.Estimate {
		line += ". This is an estimate"
	}
	return line + "."
}

// Overview says how long and how dense the traffic is.
func Overview(r *tally.Result) string {
	span := time.Duration(r.Timeline.End - r.Timeline.Start)
	line := fmt.Sprintf("Over %s: mean %s/s, peak %s/s",
		words.Clock(span), meanRate(r, r.Events).Text, report.Int(r.Timeline.Events.Highest()).Text)
	if r.Replicas > 1 {
		line += fmt.Sprintf(", on %d replicas", r.Replicas)
	}
	if r.Exempt > 0 {
		line += fmt.Sprintf("; %s more were exempt", report.Int(r.Exempt).Text)
	}
	return line + "."
}

func meanRate(r *tally.Result, events int64) report.Cell {
	rate := float64(events) / max(1, time.Duration(r.Timeline.End-r.Timeline.Start).Seconds())
	places := 0
	for bound := 100.0; rate < bound && places < 6; bound /= 10 {
		places++
	}
	return report.Number(rate, words.Decimal(rate, places))
}

// runSections is all of a replay's report but its answer. The expectations were held against checked.
func runSections(runs []*tally.Result, checked *tally.Result) []report.Section {
	first := runs[0]
	limits := "Limits"
	if first.Profile() {
		limits = "Kinds of key"
	}
	sections := []report.Section{
		{Label: "Observed and predicted", Table: comparisonTable(runs)},
		{Heading: heading(limits, first), Table: limitTable(runs)},
		{Heading: heading("What got through", first), Table: tokenTable(runs)},
		{Heading: heading("Streams", first), Table: streamTable(runs)},
	}
	sections = append(sections, clientSections(runs)...)
	sections = append(sections, []report.Section{
		keySection(runs),
		{Heading: "Findings", Bullets: headlines(runs, limiter.NotInHeadline)},
		{Heading: heading("Expectations", checked), Table: expectationTable(runs)},
		{Heading: "Notes", Bullets: first.Notes},
	}...)
	return report.Filled(slices.Concat(changeSections(runs), detailSections(runs), sections))
}

// findingsWhere names a finding's config unless all the configs share it.
func findingsWhere(runs []*tally.Result, wanted func(limiter.Finding) bool) []string {
	var lines []string
	for i, r := range runs {
		for _, f := range r.Findings {
			if !wanted(f) {
				continue
			}
			if f.Rule == tally.FairnessRule || f.Rule == tally.SkippedRule || sim.IsOmission(f) {
				continue // the answer has them
			}
			if slices.ContainsFunc(runs, func(other *tally.Result) bool {
				return !slices.Contains(other.Findings, f)
			}) {
				lines = append(lines, r.Config+": "+f.Message)
			} else if i == 0 {
				lines = append(lines, f.Message)
			}
		}
	}
	return lines
}

// ProofSections shows the replay that proves some advice, with the detail left to a page.
func ProofSections(heading string, proof *tally.Result) []report.Section {
	runs := []*tally.Result{proof}
	return []report.Section{
		{Heading: heading + " (predicted)", Table: streamTable(runs)},
		{Heading: "Limits in the replay (predicted)", Table: limitTable(runs), Detail: true},
		{Heading: "Top keys (predicted)", Table: keyTable(runs), Detail: true},
	}
}
