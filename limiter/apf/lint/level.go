package lint

import (
	"fmt"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/util/shufflesharding"
)

const (
	maxQueues = 10_000_000

	// zeroShares is how v1beta3 told 0 shares from the default.
	zeroShares = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares"
)

func (c *checker) checkLevel() {
	if _, ok := c.Level.Annotations[zeroShares]; ok {
		c.refuse(field.Forbidden(metadata.Child("annotations"), "annotation '"+zeroShares+"' is forbidden"),
			"has an annotation that only v1beta3 allows", "remove "+zeroShares+"; in v1, 0 shares means 0")
	}
	s := &c.Level.Spec
	if (s.Type == "Exempt") != (c.Level.Name == flowcontrol.PriorityLevelConfigurationNameExempt) {
		c.refuse(field.Invalid(spec.Child("type"), s.Type, "must be 'Exempt' if and only if `name` is 'exempt'"),
			`must be Exempt in the level named "exempt", and in no other`,
			`to exempt requests, point their FlowSchema at the level "exempt"; give other levels type: Limited`)
	}
	switch s.Type {
	case "Exempt":
		if s.Limited != nil {
			c.refuse(field.Forbidden(spec.Child("limited"), "must be nil if the type is not Limited"),
				"does not go with type: Exempt", "remove it")
		}
		c.checkPortions(spec.Child("exempt"), *s.Exempt.NominalConcurrencyShares, *s.Exempt.LendablePercent)
	case "Limited":
		if s.Exempt != nil {
			c.refuse(field.Forbidden(spec.Child("exempt"), "must be nil if the type is Limited"),
				"does not go with type: Limited", "remove it")
		}
		c.checkLimited(spec.Child("limited"), s.Limited)
	default:
		c.refuseChoice(spec.Child("type"), s.Type, "Exempt", "Limited")
	}
}

func (c *checker) checkPortions(at *field.Path, shares, lendable int32) {
	if shares < 0 {
		c.refuse(field.Invalid(at.Child("nominalConcurrencyShares"), shares, "must be a non-negative integer"),
			"is negative", "use 0 or more")
	}
	if lendable < 0 || lendable > 100 {
		c.refuse(field.Invalid(at.Child("lendablePercent"), lendable, "must be between 0 and 100, inclusive"),
			"is out of range", "use a number from 0 to 100")
	}
}

func (c *checker) checkLimited(at *field.Path, l *flowcontrol.LimitedPriorityLevelConfiguration) {
	if l == nil {
		c.refuse(field.Required(at, "must not be empty when type is Limited"),
			"is missing", "add limited: {limitResponse: {type: Queue, queuing: {}}}, which takes the defaults")
		return
	}
	c.checkPortions(at, *l.NominalConcurrencyShares, *l.LendablePercent)
	if percent := l.BorrowingLimitPercent; percent != nil && *percent < 0 {
		c.refuse(field.Invalid(at.Child("borrowingLimitPercent"), *percent,
			"if specified, must be a non-negative integer"),
			"is negative", "use 0 or more, or remove it to let the level borrow without limit")
	}
	response, queuing := l.LimitResponse, at.Child("limitResponse", "queuing")
	// The server's words say Limited where they mean Queue.
	switch {
	case response.Type != "Queue" && response.Type != "Reject":
		c.refuseChoice(at.Child("limitResponse", "type"), response.Type, "Queue", "Reject")
	case response.Type == "Reject" && response.Queuing != nil:
		c.refuse(field.Forbidden(queuing, "must be nil if limited.limitResponse.type is not Limited"),
			"does not go with type: Reject", "remove it, or write type: Queue")
	case response.Type == "Queue" && response.Queuing == nil:
		c.refuse(field.Required(queuing, "must not be empty if limited.limitResponse.type is Limited"),
			"is missing", "add queuing: {}, which gives 64 queues, a hand of 8 and a length of 50")
	case response.Type == "Queue":
		c.checkQueuing(queuing, response.Queuing)
	}
}

func (c *checker) checkQueuing(at *field.Path, q *flowcontrol.QueuingConfiguration) {
	positive := func(name string, n int32) bool {
		if n <= 0 {
			c.refuse(field.Invalid(at.Child(name), n, "must be positive"), "is negative", "use 1 or more")
		}
		return n > 0
	}
	positive("queueLengthLimit", q.QueueLengthLimit)
	if positive("queues", q.Queues) && q.Queues > maxQueues {
		c.refuse(field.Invalid(at.Child("queues"), q.Queues, fmt.Sprint("must not be greater than ", maxQueues)),
			"is too large", "use fewer; the stock levels have at most 128")
	}
	if !positive("handSize", q.HandSize) {
		return
	}
	hashable := func(hand int32) bool {
		return shufflesharding.RequiredEntropyBits(int(q.Queues), int(hand)) <= shufflesharding.MaxHashBits
	}
	largest := int32(1)
	for largest < q.Queues && hashable(largest+1) {
		largest++
	}
	fix := fmt.Sprintf("set handSize to %d or less", largest)
	if q.HandSize > q.Queues {
		words := fmt.Sprintf("should not be greater than queues (%d)", q.Queues)
		c.refuse(field.Invalid(at.Child("handSize"), q.HandSize, words),
			fmt.Sprintf("is %d, more than the number of queues (it is 8 if left out)", q.HandSize), fix)
	} else if !hashable(q.HandSize) {
		words := fmt.Sprintf("required entropy bits of deckSize %d and handSize %d should not be greater than %d",
			q.Queues, q.HandSize, shufflesharding.MaxHashBits)
		c.refuse(field.Invalid(at.Child("handSize"), q.HandSize, words),
			fmt.Sprintf("is %d, more than a server can pick from %d queues (it is 8 if left out)",
				q.HandSize, q.Queues),
			fix)
	}
}

func (c *checker) checkShares() {
	if l := c.Level.Spec.Limited; l != nil && *l.NominalConcurrencyShares == 0 && l.LimitResponse.Type == "Reject" {
		c.warn(ruleNoShares, spec.Child("limited", "nominalConcurrencyShares"),
			"with no shares, a Reject level does not reject everything: it still serves at least one request at a time",
			"to serve none, use type: Queue with queuing: {} and borrowingLimitPercent: 0; otherwise give it shares")
	}
}
