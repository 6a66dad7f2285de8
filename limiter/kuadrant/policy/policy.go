// Package policy works out which of a cluster's Kuadrant policies are in effect on each route.
package policy

import (
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// The kinds of policy.
const (
	RequestKind = "RateLimitPolicy"
	TokenKind   = "TokenRateLimitPolicy"
)

// Kinds lists those that the operator merges, each apart from the other.
var Kinds = []string{RequestKind, TokenKind}

// A Position is where a diagnostic points.
type Position struct {
	File string
	Node *yaml.Node
}

// A Policy is one document. Like its limits, it never changes once read.
type Policy struct {
	Position
	Document        *yaml.Node
	Kind            string
	Namespace, Name string
	Created         time.Time // zero until it has been applied
	Target          Target

	Overrides bool // as opposed to defaults, which plain limits also are
	Merges    bool // as opposed to the atomic strategy
	When      []*expr.Expression
	WhenAt    Position
	Limits    []*Limit
}

// ID returns namespace/name.
func (p *Policy) ID() string { return p.Namespace + "/" + p.Name }

func (p *Policy) String() string { return p.Kind + " " + p.ID() }

// A Limit is one entry under a policy's limits.
type Limit struct {
	Policy   *Policy
	Key      string       // its name in the policy
	Name     string       // unique among all policies
	Index    int          // among the limits of all policies
	Rates    []ListedRate // without those that Limitador drops
	When     []*expr.Expression
	Counters []*expr.Expression

	NeverMatches    bool // a counter's key never matches Limitador's, so nothing is counted
	BreaksLimitador bool // a counter makes Limitador reject every limit of every policy

	InForce   bool // on some path through the gateways that the policies name
	reachable bool // on some path through any gateway
	displaced bool // on some path that its policy is on
}

// CountsTokens reports whether it counts response tokens, and not requests.
func (l *Limit) CountsTokens() bool { return l.Policy.Kind == TokenKind }

// A ListedRate knows its entry in the limit's list, so that a new number can be written back.
type ListedRate struct {
	counter.Rate
	Entry int
}

// Expressions lists the limit's own predicates and counters, after its policy's top-level predicates.
func (l *Limit) Expressions() []*expr.Expression {
	return slices.Concat(l.Policy.When, l.When, l.Counters)
}
