package kuadrant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/manifest"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// reasons holds, by sender, the ID of a text that says why something happened to it. It is short if few have one.
type reasons []int32

func (r *reasons) set(sender, id int32) {
	for len(*r) <= int(sender) {
		*r = append(*r, limiter.Unset)
	}
	(*r)[sender] = id
}

func (r reasons) of(sender int32) int32 {
	if int(sender) >= len(r) {
		return limiter.Unset
	}
	return r[sender]
}

// A reasonSet has what can be reported only once it is known how many requests each sender sent.
type reasonSet struct {
	texts          []string
	failures       reasons // why an expression failed
	uncovered      reasons // why no limit applies
	twoTokenLimits reasons // which two token limits both apply
}

// A countedReason is one text, and the number of requests that it holds for.
type countedReason struct {
	text     string
	requests int64
}

// commonest returns some of the reasons, with those that hold for the most requests first.
func (s *reasonSet) commonest(r reasons, eventsBySender []int64, most int) []countedReason {
	counts := map[int32]int64{}
	for sender, n := range eventsBySender {
		if id := r.of(int32(sender)); id != limiter.Unset && n > 0 {
			counts[id] += n
		}
	}
	var all []countedReason
	for id, n := range counts {
		all = append(all, countedReason{s.texts[id], n})
	}
	slices.SortFunc(all, func(a, b countedReason) int {
		return cmp.Or(cmp.Compare(b.requests, a.requests), cmp.Compare(a.text, b.text))
	})
	return all[:min(len(all), most)]
}

// diagnose implements limiter.Binding.Diagnose.
func (s *reasonSet) diagnose(eventsBySender []int64) []limiter.Finding {
	var all int64
	for _, n := range eventsBySender {
		all += n
	}
	var f findingList
	for _, cause := range s.commonest(s.failures, eventsBySender, 10) {
		f.say("expression-failed", "An expression failed for %s (%s): %s. "+
			"Its limits let them through uncounted, while the policy's status stays Enforced.",
			words.Count(cause.requests, "request"), words.Share(cause.requests, all), cause.text)
	}
	if len(f) > 0 {
		// Otherwise a limit that counts nothing would look like one that is not reached.
		f[0].Headline = limiter.AfterPrediction
	}
	for _, pair := range s.commonest(s.twoTokenLimits, eventsBySender, 3) {
		f.say(manifest.RuleGatewayDiffers, "The token limits %s both apply to %s (%s): %s.", pair.text,
			words.Count(pair.requests, "request"), words.Share(pair.requests, all), manifest.TokenLimitsDiffer)
	}
	return f
}

// whyUncovered implements limiter.Binding.WhyUncovered.
func (s *reasonSet) whyUncovered(eventsBySender []int64) string {
	var sentences []string
	for _, reason := range s.commonest(s.uncovered, eventsBySender, 3) {
		sentences = append(sentences, fmt.Sprintf("For %s, %s.", words.Count(reason.requests, "request"), reason.text))
	}
	return strings.Join(sentences, " ")
}

// A reasonCache spares each sender the cost of wording what earlier ones had in common with it.
type reasonCache struct {
	uncovered map[uncoveredKey]int32
	pairs     map[[2]*policy.Limit]int32
}

// An uncoveredKey tells which predicate was false, for as many of a path's limits as a message names.
type uncoveredKey struct {
	plan       *callPlan
	predicates [policy.MostNamed]int32
}

// noteCoverage notes whether no limit applies to a sender that has its keys, or two token limits do.
func (r *resolver) noteCoverage(sender int32, plan *callPlan) {
	covered := false
	var tokenLimits [2]*policy.Limit
	for _, c := range plan.restricting {
		covered = covered || c.of[sender] != limiter.NotCovered
		if c.of[sender] >= 0 && c.limit.CountsTokens() && tokenLimits[1] == nil {
			tokenLimits[slices.Index(tokenLimits[:], nil)] = c.limit
		}
	}
	if !covered {
		r.uncovered.set(sender, r.whyUncovered(sender, plan))
	}
	if tokenLimits[1] == nil {
		return
	}
	id, known := r.reasonIDs.pairs[tokenLimits]
	if !known {
		id = r.table.Causes.ID(tokenLimits[0].Name + " and " + tokenLimits[1].Name)
		r.reasonIDs.pairs[tokenLimits] = id
	}
	r.twoTokenLimits.set(sender, id)
}

// whyUncovered names the first predicate that is false in each limit on a sender's path.
func (r *resolver) whyUncovered(sender int32, plan *callPlan) int32 {
	named := plan.restricting[:min(len(plan.restricting), policy.MostNamed)]
	key := uncoveredKey{plan: plan}
	isFalse := func(predicate *expr.Evaluator) bool { return predicate.Outcome(sender) == expr.False }
	for i, c := range named {
		key.predicates[i] = int32(slices.IndexFunc(c.when, isFalse))
	}
	if id, known := r.reasonIDs.uncovered[key]; known {
		return id
	}
	var clauses []string
	for i, c := range named {
		clauses = append(clauses, fmt.Sprintf("`%s` (in %s)", c.when[key.predicates[i]].Brief(), c.limit.Name))
	}
	if more := len(plan.restricting) - len(named); more > 0 {
		clauses = append(clauses, fmt.Sprintf("%d more", more))
	}
	text := "the predicates " + english.WordSeries(clauses, "and") + " are false"
	switch len(clauses) {
	case 0:
		text = "no policy sets a rate on the route"
	case 1:
		text = "the predicate " + clauses[0] + " is false"
	}
	r.reasonIDs.uncovered[key] = r.table.Causes.ID(text)
	return r.reasonIDs.uncovered[key]
}
