package kuadrant

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// choosePlans does Authorino's part of a PlanPolicy: it sets each sender's tier, unless the traffic has.
func (r *resolver) choosePlans() error {
	if !slices.ContainsFunc(r.Policies, func(p *policy.Policy) bool { return p.Plans != nil }) {
		return nil
	}
	given := r.table.Column(policy.PlanAttribute)
	column := limiter.Column{IDs: slices.Clone(given.IDs), Field: given.Field}
	var tiers intern.Table
	for _, tier := range given.Values {
		tiers.ID(tier)
	}
	choosers := map[*pathClass]*planChooser{}
	for sender := range int32(r.table.Senders.Count) {
		class := r.pathClassOf(sender)
		chooser, known := choosers[class]
		if !known {
			chooser = r.newPlanChooser(r.PlansOn(class.path))
			choosers[class] = chooser
		}
		if chooser == nil || column.IDs[sender] != limiter.Unset {
			continue
		}
		plan, cause := chooser.choose(sender)
		if err := firstError(chooser.predicates); err != nil {
			return err
		}
		if plan != nil {
			column.IDs[sender] = tiers.ID(plan.Tier)
		} else {
			r.whyNoPlan.set(sender, cause)
		}
	}
	column.Values = tiers.Texts()
	r.table.Supply(policy.PlanAttribute, column)
	return nil
}

// A planChooser evaluates the predicates of one PlanPolicy.
type planChooser struct {
	policy     *policy.Policy
	predicates []*expr.Evaluator
	causes     *intern.Table
}

func (r *resolver) newPlanChooser(p *policy.Policy) *planChooser {
	if p == nil {
		return nil
	}
	return &planChooser{policy: p, predicates: r.evaluatorsOf(p.PlanPredicates()), causes: &r.table.Causes}
}

// choose returns the first plan whose predicate is true, or else why there is none.
// The operator puts all the predicates in one expression, so a failure of any one, even a later one, spoils it.
func (c *planChooser) choose(sender int32) (plan *policy.Plan, cause int32) {
	for i, predicate := range c.predicates {
		outcome := predicate.Outcome(sender)
		if outcome.Failed() {
			return nil, c.causes.ID(fmt.Sprintf("%s chose no plan, because in the predicate of %s, %s",
				c.policy, c.policy.Plans[i].Tier, c.causes.Text(outcome.Cause())))
		}
		if outcome == expr.True && plan == nil {
			plan = &c.policy.Plans[i]
		}
	}
	if plan == nil {
		return nil, c.causes.ID("no plan of " + c.policy.String() + " matches")
	}
	return plan, limiter.Unset
}
