package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/plan"
	"github.com/ratelab/ratelab/sim/tally"
)

// Plan shows planned limits, their proof, and the config that puts them in force.
func Plan(p *plan.Plan, config string) Output {
	sections, csv := bucketSections(p), bucketCSV(p)
	if len(p.Quotas) > 0 {
		sections, csv = quotaSections(p), quotaCSV(p)
	}
	proof := []*tally.Result{p.Proof}
	sections = append(sections,
		Section{Heading: "Replay under the plan (predicted)", Table: streamTable(proof)},
		Section{Heading: "Limits in the replay (predicted)", Table: limitTable(proof), Detail: true},
		Section{Heading: "Top keys (predicted)", Table: keyTable(proof), Detail: true},
		Section{Heading: "Findings", Bullets: messages(p.Findings)},
		Section{Heading: "What gets through", Bullets: planBounds(p)},
		Section{Heading: "Notes", Bullets: p.Proof.Notes},
		Section{Heading: "Config", Code: config},
	)
	answer := planAnswer(p)
	return Output{
		Document: Document{Title: planTitle(p), Answer: append(answer, shape(p.Proof)), Sections: filled(sections)},
		CSV:      csv,
		JSON: asJSON(struct {
			Version int               `json:"version"`
			Answer  string            `json:"answer"`
			Limits  []limiter.Setting `json:"limits"`
			*plan.Plan
			Runs []*tally.Result `json:"runs"`
		}{jsonVersion, strings.Join(answer, " "), p.Policy.Settings(), p, proof}),
	}
}

func messages(findings []limiter.Finding) []string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.Message
	}
	return lines
}

// filled drops the sections that have nothing under their heading.
func filled(sections []Section) []Section {
	return slices.DeleteFunc(sections, func(s Section) bool {
		return len(s.Lines)+len(s.Bullets)+len(s.Code) == 0 && (s.Table == nil || len(s.Table.Rows) == 0)
	})
}

func planTitle(p *plan.Plan) string {
	title := fmt.Sprintf("Plan for %s, with %vx headroom", p.Proof.Traffic, p.Headroom)
	if p.Horizon > 0 {
		title += fmt.Sprintf(" and a %s horizon", p.Horizon)
	}
	return title
}

// planAnswer gives the sentences that a reader must not miss.
func planAnswer(p *plan.Plan) []string {
	var answer []string
	if p.Model != nil {
		answer = append(answer, modelSentence(p.Model))
	}
	answer = append(answer, planOutcome(p))
	if len(p.Buckets) > 0 {
		answer = append(answer, routineSentence(p), serverSentence(p))
	}
	return answer
}

func modelSentence(m *plan.Model) string {
	var params []string
	for _, name := range slices.Sorted(maps.Keys(m.Params)) {
		params = append(params, name+"="+strconv.FormatFloat(m.Params[name], 'f', -1, 64))
	}
	if len(params) == 0 {
		return "This is a model, not your own traffic."
	}
	return "This is a model, not your own traffic. Its params are " + english.WordSeries(params, "and") + "."
}

func planOutcome(p *plan.Plan) string {
	r := p.Proof
	quiet := r.Events - r.Noisy
	lost := fmt.Sprintf("%s of the %s (%s)",
		Int(r.Collateral).Text, words.Count(quiet, "quiet "+r.Noun()), words.Share(r.Collateral, quiet))
	switch {
	case r.Noisy == 0 && r.Collateral == 0:
		return fmt.Sprintf("The plan rejects none of the %s.", words.Count(r.Events, r.Noun()))
	case r.Noisy == 0:
		return fmt.Sprintf("The plan rejects %s.", lost)
	case r.Collateral == 0:
		lost = "no quiet one"
	}
	return fmt.Sprintf("The plan rejects %s of the noisy %ss and %s.", words.Share(r.Rejected-r.Collateral, r.Noisy), r.Noun(), lost)
}

// findingsCell puts what holds for a whole flat table in its first row.
func findingsCell(findings []limiter.Finding, row int) Cell {
	if row > 0 {
		return Text("")
	}
	return Text(strings.Join(messages(findings), " "))
}
