package kuadrant

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/manifest"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

type findingList []limiter.Finding

func (f *findingList) say(rule, format string, args ...any) {
	*f = append(*f, limiter.Finding{Rule: rule, Message: fmt.Sprintf(format, args...)})
}

// findings says what the policies come to on this traffic, gravest first.
func (r *resolver) findings() []limiter.Finding {
	var f findingList
	if l := r.BrokenBy(); l != nil {
		f.say(manifest.RuleCounterQuote, "Nothing is enforced: a double quote or a line break in a counter of %s "+
			"makes Limitador reject its whole limits file. "+
			"The replay assumes that it has no older limits to keep.", l.Name)
	}
	for i, l := range r.Limits {
		if l.NeverMatches && r.keyTables[i] != nil {
			f.say(manifest.RuleCounterSpace, "The %s limit never applies, because of the white space around its "+
				"counter; its requests pass uncounted.", l.Name)
		}
	}
	r.findSecrets(&f)
	r.findAbsent(&f)
	r.findVersions(&f)
	r.findPolicies(&f)
	return f
}

func (r *resolver) findAbsent(f *findingList) {
	senders := r.table.Senders
	subject := "No stream sets"
	if senders.FromTrace {
		subject = "The trace has no"
	}
	for _, name := range r.absent {
		f.say("attribute-absent", "%s %s, which a limit reads, so every request is replayed without it. If real "+
			"requests have it, they fare differently.", subject, name)
	}
	var replayed, skipped bool // of the request limits
	for _, l := range r.Limits {
		if !l.CountsTokens() {
			replayed = replayed || r.keyTables[l.Index] != nil
			skipped = skipped || r.missingColumns[l] != nil
		}
	}
	if replayed && skipped {
		f.say("attribute-absent", "If real requests lack what a left-out request limit reads, its expression may "+
			"fail, and they then pass all other request limits too.")
	}
}

func (r *resolver) findPolicies(f *findingList) {
	var displacements, unused, inEffect []string
	displaced := map[*policy.Policy]bool{}
	for _, d := range r.outcomes.Displacements {
		displaced[d.Loser] = true
		displacements = append(displacements, d.String()+".")
	}
	isReached := func(l *policy.Limit) bool { return r.keyTables[l.Index] != nil || r.missingColumns[l] != nil }
	for _, p := range r.Policies {
		if r.outcomes.Applied[p] {
			inEffect = append(inEffect, takesEffect(p, isReached))
			if p.Plans != nil {
				f.say("plan-shared", "%s", sharesCounters(p))
			}
		} else if !displaced[p] {
			unused = append(unused, fmt.Sprintf("%s (on %s)", p, p.Target))
		}
	}
	f.sayFirst(manifest.RuleDisplaced, displacements)
	if len(unused) > 0 {
		f.say("policy-unused", "No request reaches %s. The attributes gateway, listener, route and route.rule say "+
			"where a request goes.", policy.Series(unused, "or"))
	}
	if len(r.Policies) > 1 {
		f.sayFirst("policy-in-effect", inEffect)
	}
}

// sayFirst keeps a whole cluster's policies from burying the other findings.
func (f *findingList) sayFirst(rule string, sentences []string) {
	for i, sentence := range sentences {
		if i == policy.MostNamed {
			f.say(rule, "There are %d more like these, which `ratelab lint` lists.", len(sentences)-i)
			return
		}
		f.say(rule, "%s", sentence)
	}
}

func (r *resolver) findSecrets(f *findingList) {
	var sentences []string
	for _, v := range r.evaluators {
		if v.NeedsRealValue() != "" {
			sentences = append(sentences, fmt.Sprintf("`%s` needs the real value of %s. "+
				"A --decisions file has a pseudonym in its place, so to replay that file under this policy, "+
				"write it with --show-secrets.", v.Brief(), v.NeedsRealValue()))
		}
	}
	if len(sentences) > 0 {
		f.say("needs-secrets", "%s", slices.Min(sentences)) // one is reason enough
	}
}

// findVersions says where a released gateway would have treated this traffic otherwise.
func (r *resolver) findVersions(f *findingList) {
	var nullOrBool, bodyCalls []string
	for _, v := range r.evaluators {
		if v.GaveNullOrBool {
			nullOrBool = append(nullOrBool, "`"+v.Brief()+"`")
		}
		for _, ref := range v.References {
			if ref.BodyPointer != "" {
				bodyCalls = append(bodyCalls, "requestBodyJSON('"+ref.BodyPointer+"')")
			}
		}
	}
	if len(nullOrBool) > 0 {
		f.say(manifest.RuleGatewayDiffers, "The counter %s fails where it is null or a boolean, but %s.",
			slices.Min(nullOrBool), manifest.NullCounterDiffers)
	}
	if len(bodyCalls) > 0 {
		f.say(manifest.RuleGatewayDiffers, "%s is replayed as it is documented, but %s.",
			slices.Min(bodyCalls), manifest.BodyDiffers)
	}
}
