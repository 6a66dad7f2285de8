// Package kuadrant models Kuadrant's RateLimitPolicy and TokenRateLimitPolicy,
// on Limitador's in-memory storage and with the failure mode "allow".
//
// Read turns documents into Policies. Binding those to senders merges the
// policies along each sender's path and evaluates their CEL, which leaves a
// replay nothing to do but look up counters.
package kuadrant

import (
	"time"

	"go.yaml.in/yaml/v3"
)

// The kinds of policy, as limiter.Setting.Type gives them.
const (
	RequestKind = "RateLimitPolicy"
	TokenKind   = "TokenRateLimitPolicy"
)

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
	When      []*Expression
	WhenAt    Position
	Limits    []*Limit
}

func (p *Policy) ID() string { return p.Namespace + "/" + p.Name }

func (p *Policy) String() string { return p.Kind + " " + p.ID() }

// A Limit is one entry under a policy's limits.
type Limit struct {
	Policy   *Policy
	Key      string       // its name in the policy
	Name     string       // unique among all policies
	Index    int          // among the limits of all policies
	Rates    []ListedRate // without those that Limitador drops
	When     []*Expression
	Counters []*Expression

	NeverMatches    bool // a counter's key never matches Limitador's, so nothing is counted
	BreaksLimitador bool // a counter makes Limitador reject every limit of every policy

	InForce   bool // on some path through the gateways that the policies name
	reachable bool // on some path through any gateway
	displaced bool // on some path that its policy is on
}

func (l *Limit) CountsTokens() bool { return l.Policy.Kind == TokenKind }

// A ListedRate knows its entry in the limit's list, so that a new number can be written back.
type ListedRate struct {
	Rate
	Entry int
}
