package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
)

// find says what a user would otherwise miss, gravest first, and only when it is so.
func (y *tally) find(stats []limiter.Stats) {
	y.findFairness()
	y.findLeftOut()
	y.result.Findings = slices.Concat(y.result.Findings, y.traffic.Findings, y.binding.Findings)
	if !y.result.Profile() {
		y.findPartings()
		y.findFailures()
		y.findStarving()
		y.findEvictions(stats)
		y.findLapses()
		y.findUncharged()
		y.findUncovered()
		y.findReplicas()
		y.findIdle()
	}
	if r := y.result; r.Exempt > 0 {
		y.say("exempt", "%s of the traffic (%s) goes through events.k8s.io, which EventRateLimit never limits.",
			limiter.Share(r.Exempt, r.Exempt+r.Events), limiter.Count(r.Exempt, "event"))
	}
	if y.result.Findings == nil {
		y.result.Findings = []limiter.Finding{}
	}
}

func (y *tally) say(rule, format string, args ...any) {
	y.result.Findings = append(y.result.Findings, limiter.Finding{Rule: rule, Message: strings.TrimSpace(fmt.Sprintf(format, args...))})
}

func (y *tally) findFairness() {
	if n := y.result.RejectedByFairness; n > 0 {
		y.say(FairnessRule, "Observed: API Priority and Fairness rejected %s with a 429, over the whole log. "+
			"Such writes never reach EventRateLimit, so no other count includes them.", limiter.Count(n, "event write"))
	}
}

func (y *tally) findLeftOut() {
	for _, out := range y.binding.LeftOut {
		y.result.Findings = append(y.result.Findings, y.traffic.LeftOut(out))
	}
}

func (y *tally) findFailures() {
	counts := map[string]int64{}
	for sender, n := range y.bySender {
		if cause, failed := y.binding.Failures.Value(int32(sender)); failed && n > 0 {
			counts[cause] += n
		}
	}
	causes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for _, cause := range causes[:min(len(causes), topKeys)] {
		y.say("expression-failed", "An expression failed for %s (%s): %s. Its limits let them through uncounted, while the policy's status stays Enforced.",
			limiter.Count(counts[cause], "request"), limiter.Share(counts[cause], y.result.Events), cause)
	}
}

func (y *tally) findStarving() {
	for _, s := range y.starving {
		// Below a tenth, the waste is not what the quiet events were lost to.
		if s.closeSecond(); s.explained == 0 || s.explained*10 < s.total.victims {
			continue
		}
		lost := limiter.Count(s.total.victims, "event")
		if s.explained*20 < s.total.victims*19 { // it is not the whole story
			lost = "about " + limiter.Count(s.explained, "event")
		}
		y.say("flood-drains-server", "Quiet senders lost %s to the %s limit because a flood drained its bucket: %s spent its tokens though another limit rejected them. "+
			"A narrower limit does not protect it; its qps must cover the flood too.", lost, y.result.Limits[s.limit].Name, limiter.Count(s.total.wasted, "event"))
	}
}

func (y *tally) findEvictions(stats []limiter.Stats) {
	for i, l := range y.result.Limits {
		if stats[i].Unearned > 0 && l.Evictions > 0 {
			y.say("evictions", "Evictions handed out fresh bursts: %s has %s but a cacheSize of %d, and let through at least %s that it would otherwise have rejected. Raise its cacheSize.",
				l.Name, limiter.Count(int64(l.Keys), "key"), l.Limit.CacheSize, limiter.Count(stats[i].Unearned, "event"))
		}
	}
}

func (y *tally) findLapses() {
	r := y.result
	if r.DutyCycle == 0 {
		return
	}
	share := limiter.Decimal(100*r.DutyCycle, 2) + "%"
	if r.Tokens == nil {
		y.say("lapses", "Limits are assumed to be unenforced for %s of the time; what arrives then is admitted and not counted.", share)
		return
	}
	y.say("lapses", "With limits assumed to be unenforced for %s of the time, %s passed uncounted. In all, %s passed beyond what the same traffic gets with no lapse.",
		share, limiter.Count(r.Tokens.Unmetered, "token"), limiter.Count(r.Tokens.Excess, "token"))
}

func (y *tally) findUncharged() {
	if y.meter == nil {
		return
	}
	if n := y.meter.refusedOnRecord; n > 0 {
		y.say("replayed-free", "Observed rejections have no known cost: these limits admit %s that the real server rejected, replayed as free, so token use is understated.",
			limiter.Count(n, "request"))
	}
	if y.traffic.Senders.FromTrace && limitsTokens(y.binding.Limits) && !y.meter.hasLatency && y.result.Admitted > 0 {
		y.say("no-latency", "The trace has no latency, so each response is charged at once. Requests in flight together would overshoot the limits by more.")
	}
	if n := y.meter.noUsage; n > 0 {
		y.say("no-usage", "Token limits charged nothing for %s with no usage.", limiter.Count(n, "response"))
	}
}

func (y *tally) findUncovered() {
	var uncovered int64
	for sender, n := range y.bySender {
		if !slices.ContainsFunc(y.binding.Limits, func(l limiter.Limit) bool { return l.Keys.Of[sender] != limiter.NotCovered }) {
			uncovered += n
		}
	}
	if uncovered > 0 && len(y.binding.LeftOut) == 0 {
		y.say("uncovered", "No limit applies to %s (%s), so nothing bounds them.", limiter.Count(uncovered, "request"), limiter.Share(uncovered, y.result.Events))
	}
}

func (y *tally) findReplicas() {
	r := y.result
	if r.Replicas < 2 || len(r.Limits) == 0 {
		return
	}
	message := fmt.Sprintf("Each of the %d replicas counts on its own, so a key that reaches them all gets %d times its limit", r.Replicas, r.Replicas)
	if i := slices.IndexFunc(y.binding.Limits, func(l limiter.Limit) bool { return l.Total }); i >= 0 {
		l := y.binding.Limits[i]
		message += fmt.Sprintf(": %s allows %s/s in all, not %s/s", l.Name, limiter.Decimal(l.PerSecond*float64(r.Replicas), 0), limiter.Decimal(l.PerSecond, 0))
	}
	y.say("replicas", "%s.", message)
}

func (y *tally) findIdle() {
	var idle []string
	for _, l := range y.result.Limits {
		if l.Rejected == 0 {
			idle = append(idle, l.Name)
		}
	}
	if len(idle) > 0 && y.result.Events > 0 {
		y.say("never-fired", "%s never fired on this traffic.", english.WordSeries(idle, "and"))
	}
}
