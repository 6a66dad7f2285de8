package buckets

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/tally"
)

// sayFindings says what a user must know before trusting the numbers, gravest first.
func (p *planner) sayFindings(ctx context.Context, plan *Plan) error {
	for i := range plan.Buckets {
		if err := p.sayCeiling(ctx, plan, i); err != nil {
			return err
		}
		p.sayCurrent(plan, i)
	}
	p.sayFloods(plan)
	p.sayDominantKey(plan)
	p.saySkippedTypes(plan)
	p.sayShortTraffic(plan)
	p.sayServer(plan)
	plan.SayWarnings(p.counts)
	return nil
}

// lossTo says in words what one limit rejects of the quiet traffic and of routine work, or "" if nothing.
func lossTo(plan *Plan, bucket int) string {
	var losses []string
	if lost := plan.Replayed(bucket).Collateral; lost > 0 {
		losses = append(losses, quietLoss(lost, plan.Proof))
	}
	if r := plan.Routine; r != nil {
		if lost := rejectedBy(plan, bucket, r.result).Rejected; lost > 0 {
			losses = append(losses, words.Share(lost, r.Events)+" of routine work")
		}
	}
	return strings.Join(losses, " and ")
}

func quietLoss(lost int64, r *tally.Result) string {
	return fmt.Sprintf("%s (%s)", words.Count(lost, "quiet event"), words.Share(lost, r.Events-r.Noisy))
}

// lowestCeiling is a ceiling that admits all that it must, even after a failover.
func (p *planner) lowestCeiling() string {
	most, _, _ := p.sizings[eventlimit.Server].needs.most()
	return humanize.Comma(most.QPS*int64(p.traffic.Replicas)) + "/s"
}

func (p *planner) sayCeiling(ctx context.Context, plan *Plan, bucket int) error {
	b := plan.Buckets[bucket]
	if most, _, _ := b.most(); b.QPSFrom != FromCeiling || int64(b.Limit.QPS) >= most.QPS {
		return nil
	}
	var costs []string
	if loss := lossTo(plan, bucket); loss != "" {
		costs = append(costs, "It rejects "+loss+".")
	}
	if p.traffic.Replicas > 1 {
		r, err := plan.Replay(ctx, sizing.OnOneReplica(p.traffic))
		if err != nil {
			return err
		}
		if lost := rejectedBy(plan, bucket, r).Collateral; lost > 0 {
			costs = append(costs, "If one replica takes all the traffic, it rejects "+quietLoss(lost, r)+".")
		}
	}
	costs = append(costs, "A ceiling of "+p.lowestCeiling()+
		" or more would be enough, even for one replica on its own.")
	plan.Say("ceiling", "The ceiling of %s/s over %s gives Server %s, which is too low. %s",
		words.Decimal(p.Ceiling, 2), words.Count(int64(p.traffic.Replicas), "replica"), backlog.NumbersOf(b.Limit),
		strings.Join(costs, " "))
	return nil
}

// sayCurrent says what became of a limit that the user has, where the table does not show it.
func (p *planner) sayCurrent(plan *Plan, bucket int) {
	b := plan.Buckets[bucket]
	typ, current := b.Limit.Type, p.currentOf(b.Limit.Type)
	switch {
	case b.Current == nil:
	case b.Kept():
		if loss := lossTo(plan, bucket); loss != "" {
			plan.Say("kept-limit-rejects", "Your %s limit (%s) is kept as it is, and rejects %s. %s",
				typ, backlog.NumbersOf(b.Limit), loss, p.howToSize(typ))
		}
	case typ == eventlimit.Server && len(p.Types) == 0 && p.Ceiling == 0:
		plan.Say("server-raised", "Your Server limit (%s) is too low, so the plan raises it to %s. "+
			"You could remove it instead: "+
			"then no flood could take other tenants' events, but nothing would bound the total. To do that, "+
			"delete it from your config and plan again.",
			backlog.NumbersOf(*b.Current), backlog.NumbersOf(b.Limit))
	case len(current) > 1:
		plan.Say("limits-merged", "Your config has %d %s limits, and the plan has one in their place. "+
			"To keep them as they are, leave %[2]s out of --types.",
			len(current), typ)
	}
}

func (p *planner) howToSize(typ eventlimit.Type) string {
	if p.traffic.Senders.HasNoColumnFor(typ.Attributes()...) {
		return "To size it, plan on traffic that has its attributes, such as the built-in cluster."
	}
	return "To size it, add it to --types."
}

func (p *planner) sayFloods(plan *Plan) {
	for _, stream := range plan.Uncontained {
		why := "it shares every bucket with quiet events, so no limit can tell them apart"
		separates := func(s *typeSizing) bool { return p.separates(s, stream) }
		if slices.ContainsFunc(p.available(eventlimit.Types), separates) {
			why = "where it has a bucket to itself, it stays within what other buckets need"
		}
		if len(p.Types) > 0 && len(p.Types) < len(eventlimit.Types) {
			why += ". Without --types, narrower limits are tried"
		}
		plan.Say("flood-not-contained", "The plan rejects none of the flood in %s: %s.", stream, why)
	}
	for _, stream := range plan.SmallFloods {
		plan.Say("flood-below-routine", "The plan rejects none of the flood in %s, "+
			"because it is smaller than routine work with the headroom: "+
			"a limit that stopped it could also reject an ordinary rollout.", stream)
	}
	for _, b := range plan.Buckets {
		if b.QuietOnly != nil && (b.QPSFrom == FromTraffic || b.BurstFrom == FromTraffic) {
			plan.Say("flood-sets-limit", "A flood sets %s: %s, where the quiet events alone need %s. "+
				"It shares a bucket with them, and spends its tokens even when another limit rejects it.",
				b.Limit.Type, backlog.NumbersOf(b.Limit), b.QuietOnly.Times(p.Headroom))
		}
	}
}

// sayDominantKey looks for an unmarked flood in the whole trace, and failing that at its peak.
func (p *planner) sayDominantKey(plan *Plan) {
	if !p.traffic.Senders.FromTrace || p.counts.Noisy > 0 {
		return
	}
	tops := dominant(backlog.TopSenders(p.traffic.Senders, p.counts.Quiet, "namespace", "user", "object.name"),
		plan.Proof.Events)
	events, where := plan.Proof.Events, "the trace"
	if len(tops) == 0 {
		peak := p.sizings[eventlimit.Server].needs.BurstSetBy
		tops = dominant(peak.Senders, peak.Events)
		events, where = peak.Events, fmt.Sprintf("the peak from %s to %s", peak.From, peak.To)
	}
	if len(tops) == 0 {
		return
	}
	var flags []string
	for _, top := range tops {
		flags = append(flags, sizing.NoisyFlag(top.Attribute, top.Value))
	}
	plan.Say("dominant-key", "One %s, %s, has %s of the events in %s, and the plan is sized to admit them. "+
		"If that is a flood, mark it: %s",
		tops[0].Attribute, tops[0].Value, words.Share(tops[0].Events, events), where, strings.Join(flags, " or "))
}

// dominant keeps the top senders that have most of the events, and twice as many as the next.
func dominant(tops []backlog.TopSender, events int64) []backlog.TopSender {
	const fewest = 20
	return slices.DeleteFunc(slices.Clone(tops), func(top backlog.TopSender) bool {
		most := top.Events >= fewest && 2*top.Events > events
		return top.Attribute == "stream" || !most || top.RunnerUp == 0 || top.Events < 2*top.RunnerUp
	})
}

// saySkippedTypes names the types that the plan would have sized, had the trace had their attributes.
func (p *planner) saySkippedTypes(plan *Plan) {
	for _, typ := range eventlimit.Types {
		wanted := slices.Contains(p.Types, typ) ||
			len(p.Types) == 0 && (typ == eventlimit.Namespace || len(plan.Uncontained) > 0)
		say := func(lead string) {
			f := limiter.Findingf("limit-left-out", lead+": the trace has no %s. %s",
				typ, english.WordSeries(typ.Attributes(), "or"), p.traffic.HowToRecord)
			f.Caveat = "the " + string(typ) + " limit was left out"
			plan.Findings = append(plan.Findings, f)
		}
		switch {
		case !p.traffic.Senders.HasNoColumnFor(typ.Attributes()...):
		case len(p.currentOf(typ)) > 0:
			say("Your %s limit is kept as it is, and the replay could not try it")
		case wanted:
			say("The %s limit was left out of the plan")
		}
	}
}

// sayShortTraffic names the limits that admit a key only because its burst outlasts the traffic.
func (p *planner) sayShortTraffic(plan *Plan) {
	span := p.traffic.End - p.traffic.Start
	if span < time.Second {
		plan.Say("short-traffic", "All of the traffic comes within a second, which says nothing of its mean rate. "+
			"Plan on longer traffic.")
		return
	}
	for _, b := range plan.Buckets {
		if b.QPSFrom != FromTraffic {
			continue
		}
		mean := p.meanRate(p.sizings[b.Limit.Type])
		if mean.PerSecond <= b.Limit.Rate() {
			continue
		}
		who := mean.Key
		if who == "" {
			who = "the traffic"
		}
		plan.Say("short-traffic", "%s holds only for traffic this short (%s): "+
			"its qps of %s is below the mean rate of %s, %s/s, "+
			"so the burst would run out. Plan on longer traffic, or with more headroom.",
			b.Limit.Type, words.Clock(span), humanize.Comma(int64(b.Limit.QPS)), who, words.Decimal(mean.PerSecond, 2))
	}
}

func (p *planner) sayServer(plan *Plan) {
	if plan.FloodThreshold == nil {
		plan.Say("no-server-limit", "Nothing bounds the total, because there is no Server limit. "+
			"To protect etcd with one, give the most "+
			"events a second that it can store, as in --ceiling 1500/s. This plan needs a ceiling of at least %s. "+
			"The higher it is, the larger a flood must be before other tenants lose events.", p.lowestCeiling())
	}
}
