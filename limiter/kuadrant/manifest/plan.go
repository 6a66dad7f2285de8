package manifest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// periods are a plan's named limits, with the windows that the operator gives them.
var periods = []struct {
	field string
	hours int
}{{"daily", 24}, {"weekly", 168}, {"monthly", 730}, {"yearly", 8760}}

// planSpec reads a PlanPolicy as the RateLimitPolicy that the operator makes of it: one limit for each tier.
func (r *reader) planSpec(node *yaml.Node, p *policy.Policy) {
	spec, ok := r.mapping(node, "spec", "targetRef", "plans")
	if !ok {
		return
	}
	r.targetRef(spec, p)
	if p.Target.Section != "" {
		r.refuse(spec.Child("targetRef").Get("sectionName").Value, ruleNotModelled,
			"ratelab does not model a PlanPolicy with a sectionName, since the operator chooses plans for a whole "+
				"target",
			"remove sectionName")
	}
	f, ok := r.required(spec, "spec", "plans", "[{tier: free, predicate: ..., limits: {daily: 100}}]")
	plans := r.list(f)
	if ok && yamlnode.Is(f.Value, yaml.SequenceNode) && len(plans) == 0 {
		r.refuse(f.Value, ruleLimits,
			"spec.plans is empty, so the cluster will refuse the RateLimitPolicy made from it",
			"add a plan")
	}
	for _, plan := range plans {
		r.plan(plan, p)
	}
}

func (r *reader) plan(node *yaml.Node, p *policy.Policy) {
	o, ok := r.mapping(node, "a plan", "tier", "predicate", "limits")
	if !ok {
		return
	}
	tier, hasTier := r.text(o, "a plan", "tier", "free")
	predicate, hasPredicate := r.text(o, "a plan", "predicate", "auth.identity.tier == 'free'")
	if !hasTier || !hasPredicate {
		return
	}
	switch {
	case strings.ContainsAny(tier.Value, "\"\\\r\n"):
		r.refuse(tier, ruleNotModelled, "ratelab does not model a tier with a double quote, a backslash or a line "+
			"break, which the operator pastes into an expression unescaped", "rename the tier")
		return
	case slices.ContainsFunc(p.Plans, func(earlier policy.Plan) bool { return earlier.Tier == tier.Value }):
		r.refuse(tier, ruleNotModelled, fmt.Sprintf("ratelab does not model two plans with the tier %q", tier.Value),
			"make them one plan, and join their predicates with ||")
		return
	}
	p.Plans = append(p.Plans, policy.Plan{Tier: tier.Value, Predicate: r.planPredicate(predicate)})
	isTier := r.compile(fmt.Sprintf(`%s == "%s"`, policy.PlanAttribute, tier.Value), expr.Predicate)
	l := &policy.Limit{Position: r.at(tier), Policy: p, Key: tier.Value, When: []*expr.Expression{isTier}}
	p.Limits = append(p.Limits, l)
	if limits := o.Get("limits"); limits.IsSet() {
		r.planRates(limits.Value, l)
	}
}

func (r *reader) planPredicate(node *yaml.Node) *expr.Expression {
	joined := *node
	joined.Value = strings.ReplaceAll(node.Value, "\n", "") // as the operator does
	e := r.expression(&joined, expr.PlanPredicate)
	switch {
	case e.Unmodelled != "":
	case e.Invalid != "":
		r.refuse(node, ruleInvalidCEL, "Authorino cannot compile this predicate, so it can choose no plan: "+e.Invalid,
			"correct the expression; the operator removes its line breaks, and text goes in quotes")
	case e.Yields != types.BoolKind && e.Yields != types.DynKind:
		r.warn(node, ruleAlwaysFails, "this predicate is never true or false, so no plan is chosen, and a request "+
			failureEffects[policy.RequestKind], "make it a comparison")
	}
	return e
}

func (r *reader) planRates(node *yaml.Node, l *policy.Limit) {
	o, _ := r.mapping(node, "a plan's limits", "daily", "weekly", "monthly", "yearly", "custom")
	for _, period := range periods {
		f := o.Get(period.field)
		if !f.IsSet() {
			continue
		}
		if allowance, ok := r.allowance(f); ok {
			rate := counter.Rate{
				Limit: allowance, Window: fmt.Sprintf("%dh", period.hours),
				Length: time.Duration(period.hours) * time.Hour,
			}
			l.Rates = append(l.Rates, policy.ListedRate{Rate: rate, Field: period.field})
		}
	}
	for i, entry := range r.list(o.Get("custom")) {
		r.rate(entry, i, l)
	}
}

// checkPlans refuses two PlanPolicies on one target, between which the operator chooses at random.
func (r *reader) checkPlans(policies []*policy.Policy) {
	first := map[policy.Target]*policy.Policy{}
	for _, p := range policies {
		switch {
		case p.Plans == nil:
		case first[p.Target] == nil:
			first[p.Target] = p
		default:
			r.report(diag.Error, p.Position, ruleNotModelled, fmt.Sprintf("ratelab does not model two PlanPolicies "+
				"on %s: the operator may take the predicates of either this one or %s", p.Target, first[p.Target].ID()),
				"put all the plans in one PlanPolicy")
		}
	}
}

// isGenerated reports whether a saved RateLimitPolicy says that the operator made it from a PlanPolicy.
func isGenerated(p *policy.Policy) bool {
	owners := yamlnode.Items(yamlnode.Get(p.Document, "metadata.ownerReferences"))
	return slices.ContainsFunc(owners,
		func(owner *yaml.Node) bool { return yamlnode.TextAt(owner, "kind") == policy.PlanKind })
}

// withoutGenerated drops each RateLimitPolicy that has a PlanPolicy's name, since the operator overwrites it.
func (r *reader) withoutGenerated(policies []*policy.Policy) []*policy.Policy {
	plans := map[string]*policy.Policy{}
	for _, p := range policies {
		if p.Plans != nil {
			plans[p.ID()] = p
		}
	}
	return slices.DeleteFunc(policies, func(p *policy.Policy) bool {
		plan := plans[p.ID()]
		if plan == nil || p.WrittenKind() != policy.RequestKind {
			return false
		}
		if !isGenerated(p) {
			r.report(diag.Warning, p.Position, ruleRepeatedPolicy, fmt.Sprintf("the operator overwrites this policy "+
				"with the one that it makes from %s, which has the same name", plan),
				"give each policy a name of its own")
		}
		if !p.Created.IsZero() {
			plan.Created = p.Created // it is the RateLimitPolicy's age that counts in a merge
		}
		return true
	})
}
