package kuadrant

import (
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// identityPrefix starts the attributes by which a gateway tells its users apart.
const identityPrefix = "auth.identity."

// Kind describes Kuadrant's policies to the rest of ratelab.
var Kind = &limiter.Kind{
	Name:   "Kuadrant",
	Noun:   "request",
	Metric: "limited_calls",

	CanRead:   canRead,
	Views:     views,
	ViewsRead: isIdentity,
}

func canRead(attribute string) bool {
	if slices.Contains(pathAttributes, normal(attribute)) {
		return true
	}
	root, _, dotted := strings.Cut(attribute, ".")
	return dotted && slices.Contains(roots, root) && !slices.Contains(unmodelledAttributes, attribute)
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

// A Rate is an allowance for each fixed window.
type Rate struct {
	Limit  int64         `json:"limit"`
	Window string        `json:"window"` // as written
	Length time.Duration `json:"-"`      // as it takes effect
}
