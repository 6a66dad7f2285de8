package manifest

import (
	"fmt"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// checkMerging warns where merging does what the author of a policy is unlikely to want.
func (r *reader) checkMerging(o *policy.Outcomes) {
	reported := map[*policy.Policy]bool{}
	for _, d := range o.Displacements {
		if !d.Whole || reported[d.Loser] {
			continue
		}
		reported[d.Loser] = true
		message, fix := d.String(), "remove one of the two, or combine their limits in one policy"
		if o.Applied[d.Loser] {
			message += "; it still applies elsewhere"
		} else {
			message += ", so none of its limits applies"
		}
		if first := d.Earlier(); !first.Merges {
			block := "defaults"
			if first.Overrides {
				block = "overrides"
			}
			fix = fmt.Sprintf("to apply both, put the limits of %s under %s with `strategy: merge`", first.ID(), block)
		}
		r.report(diag.Warning, d.Loser.Position, RuleDisplaced, message, fix)
	}
	for _, pair := range o.Guarded {
		r.report(diag.Warning, pair[0].WhenAt, ruleMergedWhen,
			fmt.Sprintf("after merging, this when also guards the limits of %s, in place of any top-level when of "+
				"its own", pair[1]),
			"move these predicates into each limit's own when")
	}
}
