package kuadrant

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// changes implements limiter.Kind.Changes. It pairs limits by their kind and name.
func changes(before, after limiter.Policy) []string {
	was, is := describeLimits(before.(*Policies)), describeLimits(after.(*Policies))
	var clauses []string
	for _, old := range was {
		if !slices.ContainsFunc(is, old.isSameLimit) {
			clauses = append(clauses, fmt.Sprintf("the %s %s (%s) is gone", old.kind, old.name, old.rates))
		}
	}
	for _, now := range is {
		i := slices.IndexFunc(was, now.isSameLimit)
		if i < 0 {
			clauses = append(clauses, fmt.Sprintf("the %s %s (%s) is new", now.kind, now.name, now.rates))
			continue
		}
		old := was[i]
		if old.rates != now.rates {
			clauses = append(clauses, fmt.Sprintf("%s allows %s in place of %s", now.name, now.rates, old.rates))
		}
		for _, part := range old.parts {
			if !slices.Contains(now.parts, part) {
				clauses = append(clauses, now.name+" no longer has "+part)
			}
		}
		for _, part := range now.parts {
			if !slices.Contains(old.parts, part) {
				clauses = append(clauses, now.name+" now has "+part)
			}
		}
	}
	return clauses
}

// A limitDescription puts in words all that decides what a limit does.
type limitDescription struct {
	kind, name, rates string
	parts             []string
}

func (d limitDescription) isSameLimit(other limitDescription) bool {
	return d.kind == other.kind && d.name == other.name
}

func describeLimits(p *Policies) []limitDescription {
	var all []limitDescription
	for _, l := range p.Limits {
		if !l.InForce || len(l.Rates) == 0 {
			continue
		}
		d := limitDescription{kind: unitOf(l) + " limit", name: l.Name, rates: p.setting(l).Terms}
		d.parts = []string{"the target " + l.Policy.Target.String()}
		predicates := slices.Concat(l.Policy.When, l.When)
		for _, plan := range l.Policy.Plans {
			if plan.Tier == l.Key {
				predicates = []*expr.Expression{plan.Predicate}
			}
		}
		for _, e := range predicates {
			d.parts = append(d.parts, "the predicate `"+e.String()+"`")
		}
		for _, e := range l.Counters {
			d.parts = append(d.parts, "the counter `"+e.String()+"`")
		}
		all = append(all, d)
	}
	return all
}
