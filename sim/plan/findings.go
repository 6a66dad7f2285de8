package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

func (n Numbers) String() string {
	return humanize.Comma(n.QPS) + "/s, burst " + humanize.Comma(n.Burst)
}

// NumbersOf returns a limit's qps and burst.
func NumbersOf(l eventlimit.Limit) Numbers { return Numbers{int64(l.QPS), int64(l.Burst)} }

// find says what a user must know before trusting the numbers, gravest first.
func (p *bucketPlanner) find(ctx context.Context, d *draft) error {
	if err := p.findCeiling(ctx, d); err != nil {
		return err
	}
	for _, stream := range d.Uncontained {
		why := "it shares every bucket with quiet events, so no limit can tell them apart"
		if slices.ContainsFunc(d.sizings, func(s *sizing) bool { return p.separates(s, stream) }) {
			why = "where it has a bucket to itself, it stays within what other buckets need"
		}
		if len(p.Types) > 0 && len(p.Types) < len(eventlimit.Types) {
			why += ". Without --types, narrower limits are tried"
		}
		d.Say("flood-not-contained", "The plan refuses none of the flood in %s: %s.", stream, why)
	}
	d.findWake(d.wake)
	for _, b := range d.Buckets {
		if b.QuietOnly != nil {
			d.Say("flood-sets-limit", "A flood sets %s: %s, where the quiet events alone need %s. It shares a bucket with them, and spends its tokens even when another limit refuses it.",
				b.Limit.Type, b.Least.times(p.Headroom), b.QuietOnly)
		}
	}
	p.findDominant(d)
	p.findLeftOut(d)
	p.findShort(d)
	d.findEvidence(p.census)
	return nil
}

func (p *bucketPlanner) findCeiling(ctx context.Context, d *draft) error {
	i := slices.IndexFunc(d.Buckets, func(b Bucket) bool { return b.Uncapped != nil })
	if i < 0 {
		return nil
	}
	cost := func(r *sim.Result) string {
		lost := r.Limits[i].Collateral
		return fmt.Sprintf("%s (%s)", limiter.Count(lost, "quiet event"), limiter.Share(lost, r.Events-r.Noisy))
	}
	b, failover := d.Buckets[i], ""
	if p.traffic.Replicas > 1 {
		r, err := d.Replay(ctx, onOneReplica(p.traffic))
		if err != nil {
			return err
		}
		failover = ", and " + cost(r) + " if one replica takes all the traffic"
	}
	d.Say("ceiling", "The ceiling of %s/s over %s caps Server at %s, down from %s. That costs %s%s.",
		limiter.Decimal(p.Ceiling, 2), limiter.Count(int64(p.traffic.Replicas), "replica"), NumbersOf(b.Limit), b.Uncapped, cost(d.Proof), failover)
	return nil
}

func (p *Plan) findWake(w *wake) {
	if w.own == 0 {
		return
	}
	// Twice the least qps outruns any stretch of the quiet events that is longer than a horizon.
	advice := ""
	if p.Horizon > 0 && w.longest > time.Duration(p.Horizon) && p.Headroom < DefaultHeadroom {
		advice = fmt.Sprintf("With so little headroom that is slow; --headroom %d ends it within the %s horizon.", DefaultHeadroom, p.Horizon)
	}
	p.Say("flood-wake", "Flooding senders lose %s of their own, within %s of their flood's end, while what it drained recovers. %s",
		limiter.Count(w.own, "quiet event"), limiter.Clock(w.longest), advice)
}

// findDominant looks for an unmarked flood in the whole trace, and failing that in the moments that set the numbers.
func (p *bucketPlanner) findDominant(d *draft) {
	if !p.traffic.Senders.FromTrace || p.census.noisy > 0 {
		return
	}
	overall := leaders(p.traffic.Senders, p.census.quiet, "namespace", "user", "object.name")
	if d.sayDominant(overall, d.Proof.Events, "the trace") {
		return
	}
	m := d.Buckets[0].BurstSetBy
	d.sayDominant(m.Senders, m.Events, fmt.Sprintf("the peak from %s to %s", m.From, m.To))
}

func (p *Plan) sayDominant(leaders []Leader, events int64, of string) bool {
	const fewest = 20
	leaders = slices.DeleteFunc(slices.Clone(leaders), func(l Leader) bool {
		return l.Attribute == "stream" || l.Events < fewest || 2*l.Events <= events || l.runnerUp == 0 || l.Events < 2*l.runnerUp
	})
	if len(leaders) == 0 {
		return false
	}
	var flags []string
	for _, l := range leaders {
		flags = append(flags, noisyFlag(l.Attribute, l.Value))
	}
	l := leaders[0]
	p.Say("dominant-key", "One %s, %s, has %s of the events in %s, and the plan is sized to admit them. If that is a flood, mark it: %s",
		l.Attribute, l.Value, limiter.Share(l.Events, events), of, strings.Join(flags, " or "))
	return true
}

func noisyFlag(attribute, value string) string {
	return "--noisy " + shellescape.Quote(attribute+"="+value)
}

func (p *bucketPlanner) findLeftOut(d *draft) {
	wanted := p.askedTypes()
	if len(d.Uncontained) > 0 {
		wanted = p.candidateTypes()
	}
	for _, typ := range wanted {
		if p.sizings[typ] == nil {
			d.Say("limit-left-out", "The %s limit was left out of the plan: the trace has no %s. %s", typ, english.WordSeries(typ.Attributes(), "or"), p.traffic.HowToRecord)
		}
	}
}

// findShort names the limits that admit a key only because its burst outlasts the traffic.
func (p *bucketPlanner) findShort(d *draft) {
	span := p.traffic.End - p.traffic.Start
	for i, s := range d.sizings {
		counts := p.census.quietByKey(s.keys)
		for key, t := range s.floods.byKey {
			_, shared := t.count()
			counts[key.id] += shared
		}
		most, b := slices.Max(counts), d.Buckets[i]
		if b.Uncapped != nil && d.Proof.Limits[i].Rejected > 0 || float64(most) <= b.Limit.Rate()*span.Seconds() {
			continue
		}
		who := "the traffic"
		if key := s.keys.Names[slices.Index(counts, most)]; key != "" {
			who = key
		}
		if span < time.Millisecond {
			d.Say("short-traffic", "%s holds only for traffic this short: all of it comes in an instant, which says nothing of its mean rate. Plan on longer traffic.", s.typ)
			continue
		}
		d.Say("short-traffic", "%s holds only for traffic this short (%s): its qps of %s is below the mean rate of %s, %s/s, so the burst would run out. Plan on longer traffic, or with more headroom.",
			s.typ, limiter.Clock(span), humanize.Comma(int64(b.Limit.QPS)), who, limiter.Decimal(float64(most)/span.Seconds(), 2))
	}
}

// findEvidence says what skews the traffic itself.
func (p *Plan) findEvidence(c *census) {
	if c.refused > 0 {
		p.Say("taken-under-limit", "The trace was taken under a limit, which refused %s, so it understates demand: clients that are refused send differently. Record again with higher limits, or add headroom.",
			limiter.Count(c.refused, "event"))
	}
	// The plan says these in its own terms, or has made them so on purpose.
	beside := []string{"never-fired", "replicas", "flood-drains-server", "exempt"}
	for _, f := range p.Proof.Findings {
		if !slices.Contains(beside, f.Rule) {
			p.Findings = append(p.Findings, f)
		}
	}
}
