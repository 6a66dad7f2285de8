package manifest

import (
	"fmt"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// These say how released gateways are known to differ from the model. Lint and a replay both use them.
const (
	TokenLimitsDiffer = "released gateways (wasm-shim up to v0.14.1) make their calls one after another, " +
		"and may enforce only one of the two, whereas ratelab enforces both"
	NullCounterDiffers = "the gateway of operator 1.3.0 counts such requests under the key null, true or false instead"
	BodyDiffers        = "wasm-shim v0.12 (operator 1.4) has no such function, and operator ae698811 has the body " +
		"read only for a pointer that a counter names; where it is not read, requests pass uncounted"
)

// checkVersions warns of each policy that a released gateway enforces otherwise than the model does.
func (r *reader) checkVersions(set *policy.Set) {
	reported := map[*policy.Policy]bool{}
	for _, l := range set.Limits {
		other := set.Outcomes.Overlaps[l]
		if other == nil || reported[l.Policy] {
			continue
		}
		reported[l.Policy] = true
		r.report(diag.Warning, l.Position, RuleGatewayDiffers,
			fmt.Sprintf("the token limits %q and %q apply to the same requests: %s", l.Name, other.Name,
				TokenLimitsDiffer),
			"if they have the same counters and predicates, make them one limit with two rates; "+
				"otherwise check with `ratelab load` that your gateway enforces both")
	}
}
