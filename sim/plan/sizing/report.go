package sizing

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/summary"
)

// A Report is what a planner has to say beyond what all plans show.
type Report struct {
	Title   string
	Answer  []string         // follows the outcome of the replay
	Numbers []report.Section // the limits, and what set them
	Bounds  []string         // what still gets through
	Config  string           // empty if it was written to a file
	Steps   []report.Section // how to put it in force
}

// Document lays out a plan's report.
func (p *Plan) Document(r Report) report.Document {
	sections := slices.Concat(r.Numbers, summary.ProofSections("Replay under the plan", p.Proof), []report.Section{
		{Heading: "Findings", Bullets: report.Messages(slices.DeleteFunc(slices.Clone(p.Findings), isInAnswer))},
		{Heading: "What gets through", Bullets: r.Bounds},
		{Heading: "Notes", Bullets: p.Proof.Notes},
		{Heading: "Config", Code: r.Config},
	}, r.Steps)
	answer := p.answer(r)
	return report.Document{
		Title: r.Title, Answer: append(answer, summary.Overview(p.Proof)), Leads: len(answer) - len(r.Answer),
		Sections: report.Filled(sections),
	}
}

// A Summary starts the JSON of every plan.
type Summary struct {
	Version int               `json:"version"`
	Answer  string            `json:"answer"`
	Limits  []limiter.Setting `json:"limits"`
}

// Summary returns the start of the plan's JSON.
func (p *Plan) Summary(r Report) Summary {
	return Summary{report.JSONVersion, strings.Join(p.answer(r), " "), p.Policy.Settings()}
}

// Title names the plan.
func (p *Plan) Title() string {
	return fmt.Sprintf("Plan for %s, with %vx headroom", p.Proof.Traffic, p.Headroom)
}

// Curves returns a figure that has all but its panels.
func (p *Plan) Curves(subtitle string) chart.Curves {
	figure := chart.Curves{Title: p.outcome(), Subtitle: subtitle}
	for _, f := range p.Findings {
		if f.Caveat != "" {
			figure.Caveats = append(figure.Caveats, "Note that "+f.Caveat+".")
		}
	}
	if p.Model != nil {
		figure.Caveats = append(figure.Caveats, modelSentence(p.Model))
	}
	return figure
}

// answer gives the sentences that a reader must not miss.
func (p *Plan) answer(r Report) []string {
	answer := sim.Omissions(p.Findings)
	if p.Model != nil {
		answer = append(answer, modelSentence(p.Model))
	}
	answer = append(answer, p.limitsSentence(), p.outcome()+".")
	for _, f := range p.Findings {
		if f.Headline != limiter.NotInHeadline {
			answer = append(answer, f.Message)
		}
	}
	return append(answer, r.Answer...)
}

func isInAnswer(f limiter.Finding) bool {
	return sim.IsOmission(f) || f.Headline != limiter.NotInHeadline
}

// limitsSentence gives the limits themselves, as far as they fit a sentence.
func (p *Plan) limitsSentence() string {
	const most = 4
	settings := p.Policy.Settings()
	var limits []string
	for _, s := range settings[:min(most, len(settings))] {
		limits = append(limits, fmt.Sprintf("%s (%s)", s.Name, s.Terms))
	}
	if more := len(settings) - most; more > 0 {
		limits = append(limits, fmt.Sprint(more, " more"))
	}
	return "The planned limits: " + english.WordSeries(limits, "and") + "."
}

func modelSentence(m *Model) string {
	var params []string
	for _, name := range slices.Sorted(maps.Keys(m.Params)) {
		params = append(params, name+"="+strconv.FormatFloat(m.Params[name], 'f', -1, 64))
	}
	if len(params) == 0 {
		return "This is a model, not your own traffic."
	}
	return "This is a model, not your own traffic. Its params are " + english.WordSeries(params, "and") + "."
}

func (p *Plan) outcome() string {
	r := p.Proof
	quiet := r.Events - r.Noisy
	lost := "none"
	if r.Collateral > 0 {
		lost = fmt.Sprintf("%s (%s)", report.Int(r.Collateral).Text, words.Share(r.Collateral, quiet))
	}
	if r.Noisy == 0 {
		return fmt.Sprintf("The plan rejects %s of the %s", lost, words.Count(r.Events, r.Noun()))
	}
	return fmt.Sprintf("The plan rejects %s of other tenants' %s, and %s of the flood",
		lost, words.Count(quiet, r.Noun()), words.Share(r.Rejected-r.Collateral, r.Noisy))
}

// FindingsCell puts what holds for a whole flat table in its first row.
func (p *Plan) FindingsCell(row int) report.Cell {
	if row > 0 {
		return report.Text("")
	}
	return report.Text(strings.Join(report.Messages(p.Findings), " "))
}
