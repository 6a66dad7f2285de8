package policy

import (
	"slices"

	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// PlanAttribute is where Authorino puts the tier that a PlanPolicy chose. Any policy may read it.
const PlanAttribute = "auth.kuadrant.plan"

// A Plan is one tier of a PlanPolicy. A request gets the first whose predicate is true.
type Plan struct {
	Tier      string
	Predicate *expr.Expression
}

// PlanPredicates lists the predicates of the policy's plans, in order.
func (p *Policy) PlanPredicates() []*expr.Expression {
	var all []*expr.Expression
	for _, plan := range p.Plans {
		all = append(all, plan.Predicate)
	}
	return all
}

// PlansOn returns the PlanPolicy that chooses the tier on a path, or nil. A route's replaces a gateway's.
// It chooses even where another policy displaces its limits.
func (t *topology) PlansOn(path Path) *Policy {
	for _, p := range slices.Backward(t.along(path, RequestKind)) {
		if p.Plans != nil {
			return p
		}
	}
	return nil
}
