package kuadrant

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

type findings []limiter.Finding

func (f *findings) say(rule, format string, args ...any) {
	*f = append(*f, limiter.Finding{Rule: rule, Message: fmt.Sprintf(format, args...)})
}

// find says what the policies come to on this traffic, gravest first.
func (r *resolver) find() []limiter.Finding {
	var f findings
	if l := r.brokenBy(); l != nil {
		f.say(ruleCounterQuote, "Nothing is enforced: a double quote or a line break in a counter of %s makes Limitador reject its whole limits file. "+
			"The replay assumes that it has no older limits to keep.", l.name)
	}
	for i, l := range r.limits {
		if l.unmatched && r.meters[i] != nil {
			f.say(ruleCounterSpace, "The %s limit never applies, because of the white space around its counter; its requests pass uncounted.", l.name)
		}
	}
	r.findSecrets(&f)
	r.findAbsent(&f)
	r.findPolicies(&f)
	return f
}

func (r *resolver) findAbsent(f *findings) {
	senders := r.table.senders
	subject := "No stream sets"
	if senders.FromTrace {
		subject = "The trace has no"
	}
	for _, name := range r.absent {
		f.say("attribute-absent", "%s %s, which a limit reads, so every request is replayed without it. If real requests have it, they fare differently.", subject, name)
	}
	replayed := slices.ContainsFunc(r.limits, func(l *limit) bool { return !l.countsTokens() && r.meters[l.index] != nil })
	if replayed && slices.ContainsFunc(slices.Collect(maps.Keys(r.lacking)), func(l *limit) bool { return !l.countsTokens() }) {
		f.say("attribute-absent", "If real requests lack what a left-out request limit reads, its expression may fail, and they then pass all other request limits too.")
	}
}

func (r *resolver) findPolicies(f *findings) {
	var defeats, unused, inEffect []string
	displaced := map[*policy]bool{}
	for _, d := range r.outcomes.defeats {
		displaced[d.loser], defeats = true, append(defeats, d.String()+".")
	}
	for _, p := range r.policies {
		if r.outcomes.applied[p] {
			inEffect = append(inEffect, takesEffect(p, func(l *limit) bool { return r.meters[l.index] != nil || r.lacking[l] != nil }))
		} else if !displaced[p] {
			unused = append(unused, fmt.Sprintf("%s (on %s)", p, p.target))
		}
	}
	f.sayFirst(ruleDisplaced, defeats)
	if len(unused) > 0 {
		f.say("policy-unused", "No request reaches %s. The attributes gateway, listener, route and route.rule say where a request goes.", series(unused, "or"))
	}
	if len(r.policies) > 1 {
		f.sayFirst("policy-in-effect", inEffect)
	}
}

// sayFirst keeps a whole cluster's policies from burying the other findings.
func (f *findings) sayFirst(rule string, sentences []string) {
	for i, sentence := range sentences {
		if i == mostNamed {
			f.say(rule, "There are %d more like these, which `ratelab lint` lists.", len(sentences)-i)
			return
		}
		f.say(rule, "%s", sentence)
	}
}

// failureFindings counts the requests for which an expression failed, by cause. The commonest come first.
func failureFindings(failures limiter.Column, eventsBySender []int64) (findings []limiter.Finding) {
	const mostCauses = 10
	counts, all := map[string]int64{}, int64(0)
	for sender, n := range eventsBySender {
		all += n
		if cause, failed := failures.Value(int32(sender)); failed && n > 0 {
			counts[cause] += n
		}
	}
	causes := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	for _, cause := range causes[:min(len(causes), mostCauses)] {
		findings = append(findings, limiter.Findingf("expression-failed",
			"An expression failed for %s (%s): %s. Its limits let them through uncounted, while the policy's status stays Enforced.",
			words.Count(counts[cause], "request"), words.Share(counts[cause], all), cause))
	}
	return findings
}
