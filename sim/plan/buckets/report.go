package buckets

import (
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

const routineInWords = "routine work (a rollout of 300 pods, a controller restart, a lost node, CronJobs on the minute)"

// output is the report. The config is the part of it that is shown, if it was not written to a file.
func (p *Plan) output(config string, rollout installer.Rollout) report.Output {
	r := sizing.Report{
		Title: p.title(), Answer: []string{routineSentence(p), serverSentence(p)},
		Numbers: bucketSections(p), Bounds: planBounds(p), Config: config, Steps: rolloutSections(rollout),
	}
	type withConfig struct {
		installer.Rollout
		Config string `json:"config,omitempty"`
	}
	return report.Output{
		Document: p.Document(r),
		CSV:      bucketCSV(p),
		JSON: report.AsJSON(struct {
			sizing.Summary
			*Plan
			Rollout withConfig      `json:"rollout"`
			Runs    []*tally.Result `json:"runs"`
		}{p.Summary(r), p, withConfig{rollout, config}, []*tally.Result{p.Proof}}),
	}
}

func (p *Plan) title() string { return fmt.Sprintf("%s and a %s horizon", p.Title(), p.Horizon) }

func rolloutSections(rollout installer.Rollout) []report.Section {
	sections := []report.Section{{Heading: "How to roll it out", Lines: []string{rollout.Note}}}
	for i, step := range rollout.Steps {
		heading := fmt.Sprintf("Step %d. %s", i+1, step.Title)
		sections = append(sections, report.Section{Heading: heading, Lines: []string{step.Text}, Code: step.Code})
	}
	return sections
}

func routineSentence(p *Plan) string {
	switch r := p.Routine; {
	case r == nil:
		return "This is the exact minimum for this traffic alone. It leaves no room for anything else, " +
			"such as a rollout."
	case r.Rejected > 0:
		return fmt.Sprintf("It rejects %s of %s.", words.Share(r.Rejected, r.Events), routineInWords)
	}
	return "It admits " + routineInWords + "."
}

func serverSentence(p *Plan) string {
	switch {
	case p.FloodThreshold == nil:
		return "It has no Server limit: no flood can drain a bucket that all tenants share, " +
			"but nothing bounds the total."
	case *p.FloodThreshold == 0:
		return "Tenants lose events to the shared Server limit even with no new flood (the threshold is 0 events " +
			"a second)."
	}
	where := ""
	if p.Proof.Replicas > 1 {
		where = " on one replica"
	}
	return fmt.Sprintf("All tenants share the Server limit: they begin to lose events if one new namespace adds a "+
		"flood of %s a second%s.",
		words.Count(*p.FloodThreshold, "event"), where)
}

// sourceNames say in a table what set a number.
var sourceNames = map[Source]string{
	FromTraffic:  "the traffic",
	FromMeanRate: "its mean rate",
	FromRoutine:  "routine work",
	FromCeiling:  "the ceiling",
	FromCurrent:  "your config",
}

func bucketSections(p *Plan) []report.Section {
	table := &report.Table{
		Columns: []string{"limit", "qps", "burst", "cacheSize", "set by", "the traffic needs", "current"},
	}
	var reasons []string
	for _, b := range p.Buckets {
		l, current, setBy := b.Limit, report.Dash, sourceNames[b.QPSFrom]
		if b.Current != nil {
			current = numbersCell(backlog.NumbersOf(*b.Current))
		}
		if b.BurstFrom != b.QPSFrom {
			setBy += ", " + sourceNames[b.BurstFrom]
		}
		table.Add(report.Text(string(l.Type)), report.Int(l.QPS), report.Int(l.Burst),
			report.When(l.CacheSize > 0, report.Int(l.CacheSize)),
			report.Text(setBy), report.When(b.Least.QPS > 0, numbersCell(b.Least)), current)
		reasons = append(reasons, bucketReasons(p, b)...)
	}
	return []report.Section{
		{Table: table.Without("cacheSize", "current")},
		{Heading: "What set the numbers", Bullets: reasons},
	}
}

func bucketReasons(p *Plan, b Bucket) []string {
	var reasons []string
	add := func(numbers, reason string) {
		reasons = append(reasons, fmt.Sprintf("%s %s: %s.", b.Limit.Type, numbers, reason))
	}
	qps, burst := reasonFor(p, b, b.QPSFrom, b.QPSSetBy), reasonFor(p, b, b.BurstFrom, b.BurstSetBy)
	if qps == burst {
		add("qps and burst", qps)
	} else {
		add("qps", qps)
		add("burst", burst)
	}
	if !b.Kept() && sizing.WithHeadroom(b.MostKeys, p.Headroom) == int64(b.Limit.CacheSize) &&
		b.Limit.CacheSize > eventlimit.DefaultCacheSize {
		add("cacheSize", fmt.Sprintf("%s in the %s up to %s", words.Count(b.MostKeys, "key"), p.Horizon, b.MostKeysAt))
	}
	return reasons
}

// reasonFor says why one number is what it is.
func reasonFor(p *Plan, b Bucket, from Source, peak *backlog.PeakInterval) string {
	switch {
	case from == FromCurrent && b.Least.QPS > 0:
		return "yours, which is enough"
	case from == FromCurrent:
		return "yours, kept as it is"
	case from == FromCeiling:
		return fmt.Sprintf("the ceiling over %s, with a burst of %s at that rate",
			words.Count(int64(p.Proof.Replicas), "replica"), p.Horizon)
	case from == FromRoutine:
		return fmt.Sprintf("routine work, which needs %s, and not this traffic", b.Routine)
	case from == FromMeanRate:
		who := "the traffic"
		if b.MeanRate.Key != "" {
			who = report.Shorten(b.MeanRate.Key)
		}
		return fmt.Sprintf("the mean rate of %s, %s/s. A lower qps would last only as long as this traffic",
			who, words.Decimal(b.MeanRate.PerSecond, 2))
	case peak == nil:
		return "the lowest will do"
	}
	return peakText(peak)
}

func peakText(peak *backlog.PeakInterval) string {
	text := words.Count(peak.Events, "event")
	if peak.Noisy > 0 {
		text += fmt.Sprintf(" (%s noisy)", words.Share(peak.Noisy, peak.Events))
	}
	if peak.Key != "" {
		text += " for " + report.Shorten(peak.Key)
	}
	if from, to := peak.From.String(), peak.To.String(); from == to {
		text += " at " + from
	} else {
		text += fmt.Sprintf(" from %s to %s", from, to)
	}
	var senders []string
	for _, top := range peak.Senders {
		if top.Value != peak.Key || top.Attribute == "stream" {
			share := words.Share(top.Events, peak.Events)
			senders = append(senders, fmt.Sprintf("%s %s (%s)", top.Attribute, report.Shorten(top.Value), share))
		}
	}
	if len(senders) > 0 {
		text += "; busiest " + strings.Join(senders, ", ")
	}
	return text
}

// planBounds says how much the plan lets in, and what it cannot limit.
func planBounds(p *Plan) []string {
	r := p.Proof
	var bounds []string
	if p.MostStored > 0 {
		bounds = append(bounds, fmt.Sprintf("At most %s can be in etcd over their one-hour life (%s x (burst + "+
			"3,600 x qps) of Server).",
			words.Count(p.MostStored, "limited event"), words.Count(int64(r.Replicas), "replica")))
	}
	exempt := "kube-scheduler's among them"
	if r.Exempt > 0 {
		exempt = fmt.Sprintf("%s of this traffic", words.Share(r.Exempt, r.Exempt+r.Events))
	}
	return append(bounds, fmt.Sprintf("No limit touches exempt writers, which use events.k8s.io (%s), "+
		"or the size of an event.", exempt))
}

func bucketCSV(p *Plan) *report.Table {
	table := &report.Table{
		Columns: []string{
			"type", "qps", "burst", "cacheSize", "least_qps", "least_burst", "rejected", "collateral", "findings",
		},
	}
	ifKnown := func(n int64) report.Cell {
		if n == 0 {
			return report.Text("")
		}
		return report.Int(n)
	}
	for i, b := range p.Buckets {
		l, replayed := b.Limit, p.Replayed(i)
		table.Add(report.Text(string(l.Type)), report.Int(l.QPS), report.Int(l.Burst), ifKnown(int64(l.CacheSize)),
			ifKnown(b.Least.QPS), ifKnown(b.Least.Burst),
			report.Int(replayed.Rejected), report.Int(replayed.Collateral), p.FindingsCell(i))
	}
	return table
}

func numbersCell(n backlog.Numbers) report.Cell { return report.Ranked(float64(n.QPS), n.String()) }
