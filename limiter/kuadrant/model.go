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

// A place is where a diagnostic points.
type place struct {
	file string
	node *yaml.Node
}

// A policy is one document. Like its limits, it never changes once read.
type policy struct {
	place
	document        *yaml.Node
	kind            string
	namespace, name string
	created         time.Time // zero until it has been applied
	target          target

	overrides bool // as opposed to defaults, which plain limits also are
	merges    bool // as opposed to the atomic strategy
	when      []*expression
	whenAt    place
	limits    []*limit
}

func (p *policy) id() string { return p.namespace + "/" + p.name }

func (p *policy) String() string { return p.kind + " " + p.id() }

// A limit is one entry under a policy's limits.
type limit struct {
	policy   *policy
	key      string // its name in the policy
	name     string // unique among all policies
	index    int    // among the limits of all policies
	rates    []rate // without those that Limitador drops
	when     []*expression
	counters []*expression

	unmatched       bool // a counter's key never matches Limitador's, so nothing is counted
	breaksLimitador bool // a counter makes Limitador reject every limit of every policy

	inForce   bool // on some path through the gateways that the policies name
	reachable bool // on some path through any gateway
	displaced bool // on some path that its policy is on
}

func (l *limit) countsTokens() bool { return l.policy.kind == TokenKind }

// A rate knows its entry in the limit's list, so that a new number can be written back.
type rate struct {
	Rate
	entry int
}
