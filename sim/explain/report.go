package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/explain/fairness"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/explain/throttle"
	"github.com/ratelab/ratelab/sim/report"
)

const (
	toldIncidents = 5 // the rest are only in the table
	screenRows    = 10
)

// explanationJSON is the contract of -o json.
type explanationJSON struct {
	Version    int                  `json:"version"`
	Traffic    string               `json:"traffic"`
	Origin     time.Time            `json:"origin,omitzero"` // the wall clock at time 0
	Summary    []string             `json:"summary"`
	Events     int64                `json:"events"`
	Rejected   int64                `json:"rejected"`
	Namespaces []tenant             `json:"namespaces"`
	Limits     []incident.InForce   `json:"limits"`
	Incidents  []*incident.Incident `json:"incidents"`
	Changes    []*incident.Change   `json:"changes"`
	HeldBack   []throttle.HeldBack  `json:"heldBack"`
	Findings   []limiter.Finding    `json:"findings"`
	Notes      []string             `json:"notes,omitempty"`
}

// A tenant is one namespace's events, and those of them that any limit rejected.
type tenant struct {
	Name     string `json:"name"`
	Events   int64  `json:"events"`
	Rejected int64  `json:"rejected"`
}

// Output returns the report in all its forms.
func (e *Explanation) Output() report.Output {
	t := e.log.Traffic
	all := explanationJSON{
		Version: report.JSONVersion, Traffic: t.Name, Origin: t.Origin, Limits: []incident.InForce{},
		Incidents: []*incident.Incident{}, Changes: []*incident.Change{}, HeldBack: e.heldBack, Notes: t.Notes,
	}
	all.Namespaces, all.Events, all.Rejected = tenantsOf(e.log)
	all.Summary = e.summary(all.Events, all.Rejected)
	warnings, findings := []limiter.Finding{}, []limiter.Finding{}
	for _, a := range e.accounts {
		all.Limits = append(all.Limits, a.Limits...)
		warnings, findings = append(warnings, a.Warnings...), append(findings, a.Findings...)
		if a.Change != nil {
			all.Changes = append(all.Changes, a.Change)
		}
	}
	findings = append(findings, e.findings()...)
	all.Findings = append(slices.Clone(warnings), findings...)
	for _, in := range e.byTime() {
		all.Incidents = append(all.Incidents, in.Incident)
	}

	omissions := sim.Omissions(findings)
	findings = slices.DeleteFunc(findings, sim.IsOmission)
	doc := report.Document{Title: t.Name, Answer: slices.Concat(omissions, all.Summary, report.Messages(warnings))}
	doc.Sections = report.Filled(slices.Concat(e.stories(), e.changes(), []report.Section{
		e.heldBackSection(),
		{Heading: "Limits in force, as the verdicts show them", Table: e.limitsTable()},
		{Heading: "Incidents", Table: e.incidentsTable()},
		{Heading: "Other senders that were hit", Table: e.victimsTable(), Detail: true},
		{Heading: "Namespaces", Table: tenantsTable(all.Namespaces, e.noun())},
		{Heading: "Findings", Bullets: report.Messages(findings)},
		{Heading: "Notes", Bullets: t.Notes},
	}))
	return report.Output{Document: doc, CSV: e.csv(), JSON: report.AsJSON(all)}
}

// tenantsOf counts the events in all and by namespace, with the worst hit first.
func tenantsOf(log *incident.Log) (tenants []tenant, events, rejected int64) {
	senders := log.Traffic.Senders
	keys := senders.KeysBy("namespace")
	tenants = make([]tenant, len(keys.Names))
	for i := range log.Events {
		event := &log.Events[i]
		if !log.Counts(event) {
			continue
		}
		key := keys.Of[event.Sender]
		tenants[key].Name = keys.Names[key]
		tenants[key].Events++
		events++
		if event.Observed == limiter.Rejected {
			tenants[key].Rejected++
			rejected++
		}
	}
	tenants = slices.DeleteFunc(tenants, func(t tenant) bool { return t.Name == "" })
	slices.SortStableFunc(tenants, func(a, b tenant) int {
		return cmp.Or(cmp.Compare(b.Rejected, a.Rejected), cmp.Compare(b.Events, a.Events))
	})
	return tenants, events, rejected
}

// summary is the headline, and then the limits in force.
func (e *Explanation) summary(events, rejected int64) []string {
	if rejected == 0 {
		return []string{e.nothingRejected(events)}
	}
	who := "The server"
	if e.log == e.requests {
		who = fairness.Kind.Name
	}
	line := fmt.Sprintf("%s rejected %s of %s (%s)",
		who, humanize.Comma(rejected), words.Count(events, e.noun()), words.Share(rejected, events))
	if e.requests != nil && e.log != e.requests {
		_, requests, throttled := tenantsOf(e.requests)
		line += fmt.Sprintf(", and %s rejected %s of %s of all kinds",
			fairness.Kind.Name, humanize.Comma(throttled), words.Count(requests, fairness.Kind.Noun))
	}
	lines := []string{fmt.Sprintf("%s, in %s.", line, words.Count(int64(len(e.byTime())), "incident"))}
	var limits []string
	for _, a := range e.accounts {
		for _, l := range a.Limits {
			if len(l.Numbers) > 0 && len(limits) < toldIncidents {
				limits = append(limits, l.Sentence)
			}
		}
	}
	if len(limits) > 0 {
		lines = append(lines, strings.Join(limits, " "))
	}
	return lines
}

func (e *Explanation) nothingRejected(events int64) string {
	line := fmt.Sprintf("No rejections: the server rejected none of the %s that reached its limiter.",
		words.Count(events, e.noun()))
	if events == 0 {
		line = fmt.Sprintf("No rejections: this log has no %s that a limiter decided.", e.noun())
	}
	if !e.log.Traffic.HasVerdicts && e.hasUnknown() {
		line = "This trace does not say what the server answered, so it shows no rejections. " +
			"If it has a column for that, name it with --column verdict=NAME."
	}
	switch {
	case len(e.heldBack) > 0:
		return line + " But some senders look held back by their own client, before their events reach the server."
	case e.lacksEvents:
		return line + " But it has no writes to events, so it cannot say why events are missing. " +
			"Many audit policies leave them out; log them at level Request."
	case e.hasEvents:
		return line + " No sender looks held back by its own client either."
	}
	return line
}

func (e *Explanation) hasUnknown() bool {
	for event := range e.log.Traffic.Events {
		if event.Observed == limiter.Unknown {
			return true
		}
	}
	return false
}

// findings are those about the trace as a whole.
func (e *Explanation) findings() []limiter.Finding {
	t := e.log.Traffic
	findings := slices.Clone(t.Findings)
	if e.hasEvents && !throttle.SeesObjects(t) {
		findings = append(findings, limiter.Findingf("objects-unseen",
			"The log does not show what its events are about, "+
				"so it cannot show a client's spam filter at work. %s", t.HowToRecord))
	}
	return findings
}

// stories tells of the worst incidents.
func (e *Explanation) stories() (sections []report.Section) {
	all := e.byHarm()
	for i, in := range all[:min(toldIncidents, len(all))] {
		heading := fmt.Sprintf("Incident %d: %s", i+1, in.Name)
		sections = append(sections, report.Section{Heading: heading, Lines: []string{e.story(in)}})
	}
	if more := len(all) - toldIncidents; more > 0 {
		line := fmt.Sprintf("The table of incidents has %s, with less harm done.", words.Count(int64(more), "other"))
		sections = append(sections, report.Section{Lines: []string{line}})
	}
	return sections
}

func (e *Explanation) changes() (sections []report.Section) {
	for _, a := range e.accounts {
		if a.Change == nil {
			continue
		}
		heading := "What to change"
		if len(e.accounts) > 1 {
			heading += " in " + a.Limiter
		}
		sections = append(sections, report.Section{Heading: heading, Lines: a.Change.Advice, Code: a.Change.Config})
	}
	return sections
}

func (e *Explanation) heldBackSection() report.Section {
	section := report.Section{Heading: "Held back by their own client"}
	for _, h := range e.heldBack[:min(toldIncidents, len(e.heldBack))] {
		section.Bullets = append(section.Bullets, e.heldBackStory(h))
	}
	if more := len(e.heldBack) - toldIncidents; more > 0 {
		section.Bullets = append(section.Bullets, fmt.Sprintf("-o json lists %s more.", humanize.Comma(int64(more))))
	}
	return section
}
