package tally

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// find says what a user would otherwise miss, gravest first, and only when it is so.
func (y *tally) find(stats []limiter.Stats) {
	y.findFairness()
	y.findSkipped()
	y.findDroppedRows()
	y.result.Findings = slices.Concat(y.result.Findings, y.traffic.Findings, y.binding.Findings)
	if !y.result.Profile() {
		if y.result.Comparison != nil {
			y.addFindings(y.result.Comparison.Findings(y.binding))
		}
		if y.binding.Diagnose != nil {
			y.addFindings(y.binding.Diagnose(y.bySender))
		}
		y.findWastedTokens()
		for _, s := range stats[:len(y.binding.Limits)] {
			y.addFindings(s.Findings)
		}
		y.findOutages()
		y.findUncharged()
		y.findUncovered()
		y.findReplicas()
		y.findIdle()
	}
	if r := y.result; r.Exempt > 0 {
		y.say("exempt", "%s of the traffic (%s) %s.",
			words.Share(r.Exempt, r.Exempt+r.Events), words.Count(r.Exempt, "event"), r.Kind.Exemption)
	}
	if y.result.Findings == nil {
		y.result.Findings = []limiter.Finding{}
	}
}

func (y *tally) addFindings(findings []limiter.Finding) {
	y.result.Findings = append(y.result.Findings, findings...)
}

func (y *tally) say(rule, format string, args ...any) {
	y.result.Findings = append(y.result.Findings, limiter.Findingf(rule, format, args...))
}

func (y *tally) findFairness() {
	if n := y.result.RejectedByFairness; n > 0 {
		y.say(FairnessRule, "Observed: API Priority and Fairness rejected %s with a 429, over the whole log. "+
			"Such writes never reach EventRateLimit, so no other count includes them.", words.Count(n, "event write"))
	}
}

func (y *tally) findSkipped() {
	for _, out := range y.binding.Skipped {
		y.result.Findings = append(y.result.Findings, y.traffic.SkippedFinding(out))
	}
}

func (y *tally) findWastedTokens() {
	for _, s := range y.wasted {
		// Below a tenth, the waste is not what the quiet events were lost to.
		s.closeSecond()
		if s.explained == 0 || s.explained*10 < s.total.victims {
			continue
		}
		y.result.Limits[s.limit].DrainedByFlood = true
		lost := words.Count(s.total.victims, "event")
		if s.explained*20 < s.total.victims*19 { // it is not the whole story
			lost = "about " + words.Count(s.explained, "event")
		}
		y.say("flood-drains-server", "Other tenants lost %s to the %s limit because a flood drained its bucket: "+
			"%s spent its tokens though another limit rejected them. "+
			"A narrower limit does not protect it; its qps must cover the flood too.", lost,
			y.result.Limits[s.limit].Name, words.Count(s.total.wasted, "event"))
	}
}

func (y *tally) findOutages() {
	r := y.result
	if r.DutyCycle == 0 {
		return
	}
	share := words.Decimal(100*r.DutyCycle, 2) + "%"
	if r.Tokens == nil {
		y.say("lapses", "Limits are assumed to be unenforced for %s of the time; "+
			"what arrives then is admitted and not counted.", share)
		return
	}
	y.say("lapses", "With limits assumed to be unenforced for %s of the time, %s passed uncounted. In all, "+
		"%s passed beyond what the same traffic gets with no outage.",
		share, words.Count(r.Tokens.Unmetered, "token"), words.Count(r.Tokens.Excess, "token"))
}

func (y *tally) findUncharged() {
	if y.tokens == nil {
		return
	}
	if n := y.tokens.rejectedByServer; n > 0 {
		y.say("replayed-free", "Observed rejections have no known cost: "+
			"these limits admit %s that the real server rejected, replayed as free, so token use is understated.",
			words.Count(n, "request"))
	}
	if y.traffic.Senders.FromTrace && limitsTokens(y.binding.Limits) && !y.tokens.hasLatency && y.result.Admitted > 0 {
		y.say("no-latency", "The trace has no latency, so each response is charged at once. "+
			"Requests in flight together would overshoot the limits by more.")
	}
	if n := y.tokens.noUsage; n > 0 {
		never := y.neverCharged()
		f := limiter.Findingf("no-usage", "Token limits charged nothing for %s with no usage. %s",
			words.Count(n, "response"), never)
		if never != "" {
			f.Headline = limiter.AfterPrediction
		}
		y.result.Findings = append(y.result.Findings, f)
	}
}

func (y *tally) findUncovered() {
	var uncovered int64
	for sender, n := range y.bySender {
		if !slices.ContainsFunc(y.binding.Limits, func(l limiter.Limit) bool {
			return l.Keys.Of[sender] != limiter.NotCovered
		}) {
			uncovered += n
		}
	}
	if uncovered > 0 && len(y.binding.Skipped) == 0 {
		y.say("uncovered", "No limit applies to %s (%s), so nothing bounds them. %s",
			words.Count(uncovered, "request"), words.Share(uncovered, y.result.Events), y.whyUncovered())
	}
}

func (y *tally) findReplicas() {
	r := y.result
	if r.Replicas < 2 || len(r.Limits) == 0 {
		return
	}
	message := fmt.Sprintf("Each of the %d replicas counts on its own, so a key that reaches them all gets %d times "+
		"its limit", r.Replicas, r.Replicas)
	if i := slices.IndexFunc(y.binding.Limits, func(l limiter.Limit) bool { return l.Total }); i >= 0 {
		l := y.binding.Limits[i]
		message += fmt.Sprintf(": %s allows %s/s in all, not %s/s",
			l.Name, words.Decimal(l.PerSecond*float64(r.Replicas), 0), words.Decimal(l.PerSecond, 0))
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
	if len(idle) > 0 && y.result.Events > 0 && !y.result.HasDetails() {
		y.say("never-fired", "%s never fired on this traffic.", english.WordSeries(idle, "and"))
	}
}
