package kuadrant

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// A callPlan is the calls that a gateway makes on one path. An expression that fails skips its whole call.
type callPlan struct {
	calls         [][]check
	restricting   []check  // those among them that have rates
	usagePointers []string // those of the policies' dataExtraction, if they name any
}

// A check is a limit as it stands on one path.
type check struct {
	*keyTable
	limit *policy.Limit
	when  []*expr.Evaluator
}

// callPlanOf puts all request limits in one call and each token limit in its own, as the operator does.
func (r *resolver) callPlanOf(p policy.Path) (*callPlan, error) {
	if known := r.callPlans[p]; known != nil {
		return known, nil
	}
	made := &callPlan{calls: [][]check{nil}}
	for _, kind := range policy.Kinds {
		e := r.EffectiveOn(p, kind)
		r.outcomes.Add(e)
		if len(e.UsagePointers) > 0 {
			made.usagePointers = e.UsagePointers
		}
		for _, l := range e.Limits {
			when := l.When
			if e.Guard != nil {
				when = slices.Concat(e.Guard.When, l.When)
			}
			if !r.replayable(l, slices.Concat(when, l.Counters), r.PlansOn(p)) {
				continue
			}
			if err := r.checkRoomFor(l); err != nil {
				return nil, err
			}
			c := check{keyTable: r.keyTableOf(l), limit: l, when: r.evaluatorsOf(when)}
			if len(l.Rates) > 0 {
				made.restricting = append(made.restricting, c)
			}
			if l.CountsTokens() {
				made.calls = append(made.calls, []check{c})
			} else {
				made.calls[0] = append(made.calls[0], c)
			}
		}
	}
	r.callPlans[p] = made
	return made, nil
}

// assignInCall gives a sender its key under each limit of a call, and adds to causes why any expression failed.
func assignInCall(call []check, sender, route int32, causes []int32) ([]int32, error) {
	skipped := false
	for _, c := range call {
		result := c.applies(sender)
		if result == expr.True {
			result = c.evaluateCounters(sender)
		}
		if err := cmp.Or(firstError(c.when), firstError(c.counters)); err != nil {
			return nil, err
		}
		if result == expr.False {
			continue
		}
		c.of[sender] = limiter.Unmetered
		if result.Failed() {
			skipped = true
			if !slices.Contains(causes, result.Cause()) {
				causes = append(causes, result.Cause())
			}
		}
	}
	for _, c := range call {
		if !skipped && c.of[sender] == limiter.Unmetered {
			c.assign(sender, route)
		}
	}
	return causes, nil
}

func firstError(evaluators []*expr.Evaluator) error {
	for _, v := range evaluators {
		if v.Err != nil {
			return v.Err
		}
	}
	return nil
}

// applies joins the predicates with CEL's &&, in which false beats a failure.
func (c check) applies(sender int32) expr.Outcome {
	// The gateway evaluates nothing until it has every field of the body that the predicates read.
	for _, predicate := range c.when {
		if predicate.LacksBodyField(sender) {
			return predicate.Outcome(sender)
		}
	}
	result := expr.True
	for _, predicate := range c.when {
		outcome := predicate.Outcome(sender)
		if outcome == expr.False {
			return expr.False
		}
		if result == expr.True {
			result = outcome
		}
	}
	return result
}
