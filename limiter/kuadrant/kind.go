package kuadrant

import (
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// identityPrefix starts the attributes by which a gateway tells its users apart.
const identityPrefix = "auth.identity."

// Kind describes Kuadrant's policies to the rest of ratelab.
var Kind = &limiter.Kind{
	Name:   "Kuadrant",
	Noun:   "request",
	Metric: "limited_calls",
	Advice: "`ratelab plan` on the same traffic sizes the limits for you",

	CanRead:    expr.CanRead,
	Identifies: isIdentity,
	Views:      views,
	ViewsRead:  isIdentity,
	Changes:    changes,
}

func isIdentity(attribute string) bool { return strings.HasPrefix(attribute, identityPrefix) }

// views groups the senders by each part of their identity.
func views(senders *limiter.Senders) (all []limiter.Limit) {
	for _, attribute := range senders.Attributes() {
		if isIdentity(attribute) {
			all = append(all, limiter.View(attribute, senders.KeysBy(attribute)))
		}
	}
	return all
}
