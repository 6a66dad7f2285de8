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
	PlanKind    = "PlanPolicy" // the operator turns it into a RateLimitPolicy of the same name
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

	Plans []Plan // set for a PlanPolicy, whose Kind is RequestKind
	// UsagePointers is set if the policy has dataExtraction, and is empty if that leaves totalTokens to the defaults.
	UsagePointers []string
}

// ID returns namespace/name.
func (p *Policy) ID() string { return p.Namespace + "/" + p.Name }

func (p *Policy) String() string { return p.WrittenKind() + " " + p.ID() }

// WrittenKind returns the kind of the document.
func (p *Policy) WrittenKind() string {
	if p.Plans != nil {
		return PlanKind
	}
	return p.Kind
}

// A Limit is one entry under a policy's limits.
type Limit struct {
	Position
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

// A ListedRate is a rate as a document lists it.
type ListedRate struct {
	counter.Rate
	Field string // for a plan: daily, weekly, monthly or yearly; empty for an entry of a list
	Entry int    // its position in that list
}

// Expressions lists all that are written in the policy. Some may be repeated.
func (p *Policy) Expressions() []*expr.Expression {
	all := slices.Concat(p.When, p.PlanPredicates())
	for _, l := range p.Limits {
		all = append(append(all, l.When...), l.Counters...)
	}
	return all
}
