package kuadrant

import (
	"slices"

	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// The functions here decide which limits a trace has the columns for.

func (r *resolver) neverSet(ref expr.Reference) bool {
	never, known := r.neverSetBy[ref.Name()]
	if !known {
		never = !slices.ContainsFunc(r.table.Senders.InTrace, ref.Reads) &&
			!slices.ContainsFunc(r.table.Senders.Attributes(), ref.Reads)
		r.neverSetBy[ref.Name()] = never
	}
	return never
}

// replayable is false when a trace has none of the attributes that a limit
// reads. With any of them, the trace is taken at its word and the rest are absent.
// The plans are those that choose the tier on the limit's path, and may be nil.
func (r *resolver) replayable(l *policy.Limit, expressions []*expr.Expression, plans *policy.Policy) bool {
	absent, anyPresent := r.absentFrom(expressions)
	if i := slices.Index(absent, policy.PlanAttribute); i >= 0 && plans != nil {
		forPlans, anyForPlans := r.absentFrom(plans.PlanPredicates())
		if anyForPlans || len(forPlans) == 0 {
			absent, anyPresent = slices.Delete(absent, i, i+1), true
		}
		absent = append(forPlans, absent...)
	}
	if r.table.Senders.FromTrace && len(absent) > 0 && !anyPresent {
		r.missingColumns[l] = absent
		return false
	}
	for _, name := range absent {
		if !slices.Contains(r.absent, name) && (name != policy.PlanAttribute || plans == nil) {
			r.absent = append(r.absent, name)
		}
	}
	return true
}

// absentFrom lists the attributes that some expressions read and the traffic never sets,
// and reports whether it sets any of the others.
func (r *resolver) absentFrom(expressions []*expr.Expression) (absent []string, anyPresent bool) {
	for _, e := range expressions {
		for _, ref := range e.References {
			switch {
			case !r.neverSet(ref):
				anyPresent = true
			case ref.IsUnknown() || ref.IsMiscased(): // no real request has it either
			case !slices.Contains(absent, ref.Name()):
				absent = append(absent, ref.Name())
			}
		}
	}
	return absent, anyPresent
}
