package report

import (
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan"
)

const routineWork = "routine work (a rollout of 300 pods, a controller restart, a lost node, CronJobs on the minute)"

func routineSentence(p *plan.Plan) string {
	switch r := p.Routine; {
	case r == nil:
		return "This is the exact minimum for this traffic alone. It leaves no room for anything else, such as a rollout."
	case r.Rejected > 0:
		return fmt.Sprintf("It rejects %s of %s.", words.Share(r.Rejected, r.Events), routineWork)
	}
	return "It admits " + routineWork + "."
}

func serverSentence(p *plan.Plan) string {
	switch {
	case p.FloodThreshold == nil:
		return "It has no Server limit: no flood can drain a bucket that all tenants share, but nothing bounds the total."
	case *p.FloodThreshold == 0:
		return "Tenants lose events to the shared Server limit even with no new flood (the threshold is 0 events a second)."
	}
	where := ""
	if p.Proof.Replicas > 1 {
		where = " on one replica"
	}
	return fmt.Sprintf("All tenants share the Server limit: they begin to lose events if one new namespace adds a flood of %s a second%s.",
		words.Count(*p.FloodThreshold, "event"), where)
}

// sourceNames say in a table what set a number.
var sourceNames = map[plan.Source]string{
	plan.FromTraffic:  "the traffic",
	plan.FromMeanRate: "its mean rate",
	plan.FromRoutine:  "routine work",
	plan.FromCeiling:  "the ceiling",
	plan.FromCurrent:  "your config",
}

func bucketSections(p *plan.Plan) []Section {
	table := &Table{Columns: []string{"limit", "qps", "burst", "cacheSize", "set by", "the traffic needs", "current"}}
	var reasons []string
	for _, b := range p.Buckets {
		l, current, setBy := b.Limit, dash, sourceNames[b.QPSFrom]
		if b.Current != nil {
			current = Text(plan.NumbersOf(*b.Current).String())
		}
		if b.BurstFrom != b.QPSFrom {
			setBy += ", " + sourceNames[b.BurstFrom]
		}
		table.Add(Text(string(l.Type)), Int(l.QPS), Int(l.Burst), when(l.CacheSize > 0, Int(l.CacheSize)),
			Text(setBy), when(b.Least.QPS > 0, Text(b.Least.String())), current)
		reasons = append(reasons, bucketReasons(p, b)...)
	}
	return []Section{
		{Table: table.without("cacheSize", "current")},
		{Heading: "What set the numbers", Bullets: reasons},
	}
}

func bucketReasons(p *plan.Plan, b plan.Bucket) []string {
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
	if !b.Kept() && plan.WithHeadroom(b.MostKeys, p.Headroom) == int64(b.Limit.CacheSize) && b.Limit.CacheSize > eventlimit.DefaultCacheSize {
		add("cacheSize", fmt.Sprintf("%s in the %s up to %s", words.Count(b.MostKeys, "key"), p.Horizon, b.MostKeysAt))
	}
	return reasons
}

// reasonFor says why one number is what it is.
func reasonFor(p *plan.Plan, b plan.Bucket, from plan.Source, peak *plan.PeakInterval) string {
	switch {
	case from == plan.FromCurrent && b.Least.QPS > 0:
		return "yours, which is enough"
	case from == plan.FromCurrent:
		return "yours, kept as it is"
	case from == plan.FromCeiling:
		return fmt.Sprintf("the ceiling over %s, with a burst of %s at that rate", words.Count(int64(p.Proof.Replicas), "replica"), p.Horizon)
	case from == plan.FromRoutine:
		return fmt.Sprintf("routine work, which needs %s, and not this traffic", b.Routine)
	case from == plan.FromMeanRate:
		who := "the traffic"
		if b.MeanRate.Key != "" {
			who = shorten(b.MeanRate.Key, cellWidth)
		}
		return fmt.Sprintf("the mean rate of %s, %s/s. A lower qps would last only as long as this traffic",
			who, words.Decimal(b.MeanRate.PerSecond, 2))
	case peak == nil:
		return "the lowest will do"
	}
	return peakText(peak)
}

func peakText(peak *plan.PeakInterval) string {
	text := words.Count(peak.Events, "event")
	if peak.Noisy > 0 {
		text += fmt.Sprintf(" (%s noisy)", words.Share(peak.Noisy, peak.Events))
	}
	if peak.Key != "" {
		text += " for " + shorten(peak.Key, cellWidth)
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
			senders = append(senders, fmt.Sprintf("%s %s (%s)", top.Attribute, shorten(top.Value, cellWidth), share))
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
	var bounds []string
	if p.MostStored > 0 {
		bounds = append(bounds, fmt.Sprintf("At most %s can be in etcd over their one-hour life (%s x (burst + 3,600 x qps) of Server).",
			words.Count(p.MostStored, "limited event"), words.Count(int64(r.Replicas), "replica")))
	}
	exempt := "kube-scheduler's among them"
	if r.Exempt > 0 {
		exempt = fmt.Sprintf("%s of this traffic", words.Share(r.Exempt, r.Exempt+r.Events))
	}
	return append(bounds, fmt.Sprintf("No limit touches exempt writers, which use events.k8s.io (%s), or the size of an event.", exempt))
}

func bucketCSV(p *plan.Plan) *Table {
	table := &Table{Columns: []string{"type", "qps", "burst", "cacheSize", "least_qps", "least_burst", "rejected", "collateral", "findings"}}
	ifKnown := func(n int64) Cell {
		if n == 0 {
			return Text("")
		}
		return Int(n)
	}
	for i, b := range p.Buckets {
		l, replayed := b.Limit, p.Replayed(i)
		table.Add(Text(string(l.Type)), Int(l.QPS), Int(l.Burst), ifKnown(int64(l.CacheSize)), ifKnown(b.Least.QPS), ifKnown(b.Least.Burst),
			Int(replayed.Rejected), Int(replayed.Collateral), findingsCell(p.Findings, i))
	}
	return table
}
