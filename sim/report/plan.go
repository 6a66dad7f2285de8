package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan"
)

// Plan shows planned limits, their proof, and the config that puts them in force.
func Plan(p *plan.Plan, config string) Output {
	sections, csv := bucketSections(p), bucketCSV(p)
	if len(p.Quotas) > 0 {
		sections, csv = quotaSections(p), quotaCSV(p)
	}
	proof := []*sim.Result{p.Proof}
	sections = append(sections,
		Section{Heading: "Replay under the plan", Table: streamTable(proof)},
		Section{Heading: "Limits in the replay", Table: limitTable(proof), Detail: true},
		Section{Heading: "Top keys", Table: keyTable(proof), Detail: true},
		Section{Heading: "Findings", Bullets: messages(p.Findings)},
		Section{Heading: "What gets through", Bullets: planBounds(p)},
		Section{Heading: "Notes", Bullets: p.Proof.Notes},
		Section{Heading: "Config", Code: config},
	)
	return Output{
		Document: Document{Title: planTitle(p), Answer: []string{planOutcome(p), shape(p.Proof)}, Sections: filled(sections)},
		CSV:      csv,
		JSON: asJSON(struct {
			Version int               `json:"version"`
			Answer  string            `json:"answer"`
			Limits  []limiter.Setting `json:"limits"`
			*plan.Plan
			Runs []*sim.Result `json:"runs"`
		}{jsonVersion, planOutcome(p), p.Policy.Settings(), p, proof}),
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

func planOutcome(p *plan.Plan) string {
	r := p.Proof
	quiet := r.Events - r.Noisy
	lost := fmt.Sprintf("%s of the %s (%s)", Int(r.Collateral).Text, limiter.Count(quiet, "quiet "+r.Noun()), limiter.Share(r.Collateral, quiet))
	switch {
	case r.Noisy == 0 && r.Collateral == 0:
		return fmt.Sprintf("The plan refuses none of the %s.", limiter.Count(r.Events, r.Noun()))
	case r.Noisy == 0:
		return fmt.Sprintf("The plan refuses %s.", lost)
	case r.Collateral == 0:
		lost = "no quiet one"
	case p.Lost == 0:
		lost = fmt.Sprintf("no quiet one, but for %s of the flooding senders' own", Int(p.OwnLost).Text)
	}
	return fmt.Sprintf("The plan refuses %s of the noisy %ss and %s.", limiter.Share(r.Rejected-r.Collateral, r.Noisy), r.Noun(), lost)
}

func bucketSections(p *plan.Plan) []Section {
	table := &Table{Columns: []string{"limit", "qps", "burst", "cacheSize", "with no headroom", "quiet only", "uncapped", "current"}}
	var reasons []string
	numbers := func(n *plan.Numbers) Cell {
		if n == nil {
			return dash
		}
		return Text(n.String())
	}
	for _, b := range p.Buckets {
		l, current := b.Limit, dash
		if b.Current != nil {
			current = Text(plan.NumbersOf(*b.Current).String())
		}
		table.Add(Text(string(l.Type)), Int(l.QPS), Int(l.Burst), when(l.CacheSize > 0, Int(l.CacheSize)),
			when(p.Headroom > 1, numbers(&b.Least)), numbers(b.QuietOnly), numbers(b.Uncapped), current)
		reasons = append(reasons, bucketReasons(p, b)...)
	}
	return []Section{
		{Table: table.without("cacheSize", "with no headroom", "quiet only", "uncapped", "current")},
		{Heading: "What set the numbers", Bullets: reasons},
	}
}

func bucketReasons(p *plan.Plan, b plan.Bucket) []string {
	var reasons []string
	add := func(numbers, reason string) {
		reasons = append(reasons, fmt.Sprintf("%s %s: %s.", b.Limit.Type, numbers, reason))
	}
	switch b.QPSSetBy {
	case b.BurstSetBy:
		add("qps and burst", momentText(b.BurstSetBy))
	case nil:
		add("burst", momentText(b.BurstSetBy)+". The lowest qps will do")
	default:
		add("qps", momentText(b.QPSSetBy))
		add("burst", momentText(b.BurstSetBy))
	}
	if b.Limit.CacheSize > eventlimit.DefaultCacheSize {
		add("cacheSize", fmt.Sprintf("%s in the %s up to %s", limiter.Count(b.MostKeys, "key"), p.Horizon, b.MostKeysAt))
	}
	return reasons
}

func momentText(m *plan.Moment) string {
	text := limiter.Count(m.Events, "event")
	if m.Noisy > 0 {
		text += fmt.Sprintf(" (%s noisy)", limiter.Share(m.Noisy, m.Events))
	}
	if m.Key != "" {
		text += " for " + shorten(m.Key, cellWidth)
	}
	if from, to := m.From.String(), m.To.String(); from == to {
		text += " at " + from
	} else {
		text += fmt.Sprintf(" from %s to %s", from, to)
	}
	var senders []string
	for _, l := range m.Senders {
		if l.Value != m.Key || l.Attribute == "stream" {
			senders = append(senders, fmt.Sprintf("%s %s (%s)", l.Attribute, shorten(l.Value, cellWidth), limiter.Share(l.Events, m.Events)))
		}
	}
	if len(senders) > 0 {
		text += "; busiest " + strings.Join(senders, ", ")
	}
	return text
}

// planBounds says how much the plan lets in, and what it cannot limit.
func planBounds(p *plan.Plan) []string {
	if len(p.Quotas) > 0 {
		return p.Policy.Summary()
	}
	r := p.Proof
	stored := "Nothing bounds the events left in etcd: there is no Server limit, and each new key gets a full bucket."
	if p.MostStored > 0 {
		stored = fmt.Sprintf("At most %s can be in etcd over their one-hour life (%s x (burst + 3,600 x qps) of Server).",
			limiter.Count(p.MostStored, "limited event"), limiter.Count(int64(r.Replicas), "replica"))
	}
	exempt := "kube-scheduler's among them"
	if r.Exempt > 0 {
		exempt = fmt.Sprintf("%s of this traffic", limiter.Share(r.Exempt, r.Exempt+r.Events))
	}
	return []string{stored, fmt.Sprintf("No limit touches exempt writers, which use events.k8s.io (%s), or the size of an event.", exempt)}
}

func bucketCSV(p *plan.Plan) *Table {
	table := &Table{Columns: []string{"type", "qps", "burst", "cacheSize", "least_qps", "least_burst", "rejected", "collateral", "findings"}}
	for i, b := range p.Buckets {
		l, cacheSize := b.Limit, Text("")
		if l.CacheSize > 0 {
			cacheSize = Int(l.CacheSize)
		}
		replayed := p.Proof.Limits[i]
		table.Add(Text(string(l.Type)), Int(l.QPS), Int(l.Burst), cacheSize, Int(b.Least.QPS), Int(b.Least.Burst),
			Int(replayed.Rejected), Int(replayed.Collateral), findingsCell(p.Findings, i))
	}
	return table
}

// findingsCell puts what holds for a whole flat table in its first row.
func findingsCell(findings []limiter.Finding, row int) Cell {
	if row > 0 {
		return Text("")
	}
	return Text(strings.Join(messages(findings), " "))
}
