package manifest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// status explains a saved status that says the policy was not at work.
func (r *reader) status(status yamlnode.Mapping, p *policy.Policy) {
	for _, node := range yamlnode.Items(status.Get("conditions").Value) {
		condition := yamlnode.MappingOf(node)
		kind, reason := condition.Text("type"), condition.Text("reason")
		if !strings.EqualFold(condition.Text("status"), "false") || kind != "Accepted" && kind != "Enforced" {
			continue
		}
		at := cmp.Or(condition.Get("reason").Value, node)
		if reason == "MissingDependency" && strings.Contains(condition.Text("message"), "validation has not finished") {
			r.warn(at, ruleFlapping,
				"the status says MissingDependency because validation has not finished, but nothing is missing: "+
					"operator 1.3.0 forgets a TokenRateLimitPolicy's validation between passes, so the policy flaps "+
					"without end, and while it is down requests pass uncounted and counters may be lost",
				"upgrade the Kuadrant operator to 1.3.1, or to 1.4.0 or later; a restart does not help. `ratelab run "+
					"llm-flapping` shows how much gets through")
			continue
		}
		r.warn(at, ruleNotEnforced, fmt.Sprintf("the saved status of %s says %s=False (%s); a replay assumes that "+
			"the policy is accepted", p, kind, reason),
			cmp.Or(statusFixes[reason], "see the condition's message"))
	}
}

var statusFixes = map[string]string{
	"MissingDependency": "install what was absent when the operator started (Gateway API, a gateway provider or " +
		"the Limitador operator), then restart the operator",
	"InvalidCelExpression": "correct the predicate that the message names; one that reads auth needs an AuthPolicy " +
		"on the route",
	"Overridden":     "give ratelab the policies that override it too",
	"TargetNotFound": "create the target in the policy's namespace, or correct targetRef",
}
