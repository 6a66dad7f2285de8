// Package plan sizes limits for traffic, and replays traffic over a grid of limits.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

// The defaults of Options.
const (
	DefaultHeadroom = 2
	DefaultHorizon  = 5 * time.Second
)

// planName stands for the planned limits where a config's name goes.
const planName = "plan"

// Options are what a user may ask of a plan. Only Headroom and Curves bear on a Kuadrant policy.
type Options struct {
	Headroom float64           // multiplies the least numbers
	Types    []eventlimit.Type // none leaves the choice to the planner
	Horizon  time.Duration     // a burst is at most this much refill; 0 means DefaultHorizon
	Ceiling  float64           // events a second that the control plane can store; 0 means no cap
	Curves   bool              // also find what a plot needs, at the cost of more passes
}

// exact reports whether the user asked for the minimum that admits the given traffic alone.
func (o Options) exact() bool { return len(o.Types) > 0 && o.Headroom == 1 }

// A Plan is a set of limits with the reasons for each number and the replay that proves them.
type Plan struct {
	Policy   limiter.Policy `json:"-"`
	Proof    *tally.Result  `json:"-"`
	Headroom float64        `json:"headroom"`
	Horizon  sim.Seconds    `json:"horizon,omitempty"`
	Model    *Model         `json:"model,omitempty"`

	Buckets []Bucket `json:"buckets,omitempty"` // for EventRateLimit
	Quotas  []Quota  `json:"quotas,omitempty"`  // for Kuadrant

	Lost        int64    `json:"lost"`                  // quiet events
	Uncontained []string `json:"uncontained,omitempty"` // the streams of floods that it rejects none of
	SmallFloods []string `json:"smallFloods,omitempty"` // likewise, but these are no larger than routine work

	Routine *Routine `json:"routine,omitempty"` // unset for the exact minimum
	// FloodThreshold is the flood from one new namespace, in events a second, at
	// which others begin to lose events. It is unset with no Server limit.
	FloodThreshold *int64 `json:"floodThreshold"`
	MostStored     int64  `json:"mostStored,omitempty"` // events in etcd; 0 when nothing bounds them

	Findings []limiter.Finding `json:"findings"`
}

// A Model is a built-in scenario that stands in for the user's own traffic.
type Model struct {
	Name   string             `json:"name"`
	Params map[string]float64 `json:"params"`
}

// Holds reports whether the plan loses nothing that it must admit, and checks every flood.
func (p *Plan) Holds() bool {
	return p.Lost == 0 && len(p.Uncontained) == 0 && (p.Routine == nil || p.Routine.RejectedByCeiling == 0)
}

// Say adds a finding.
func (p *Plan) Say(rule, format string, args ...any) {
	message := strings.TrimSpace(fmt.Sprintf(format, args...))
	p.Findings = append(p.Findings, limiter.Finding{Rule: rule, Message: message})
}

// Make sizes limits for the traffic. The current policy, which may be nil, says
// which kind. Every limit that it has is in the plan too.
func Make(ctx context.Context, t *sim.Traffic, current limiter.Policy, o Options) (*Plan, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if t.Estimate {
		return nil, fmt.Errorf("%s comes from a dump of stored events, which has lost their arrival times and so their bursts: "+
			"limits sized on it would be too low\n"+
			"  fix: plan on an audit log, or on a model: ratelab plan cluster --set nodes=100", t.Name)
	}
	limits, isEventLimit := current.(eventlimit.Policy)
	if isEventLimit || current == nil {
		o.Horizon = cmp.Or(o.Horizon, DefaultHorizon)
		return planBuckets(ctx, t, limits, o)
	}
	if len(o.Types) > 0 || o.Horizon != 0 || o.Ceiling != 0 {
		return nil, errors.New("--types, --horizon and --ceiling size EventRateLimit's buckets, and this config is a Kuadrant policy\n" +
			"  fix: leave them out; the policy's own limits and windows are sized")
	}
	return planQuotas(ctx, t.WithoutExemptions(), current.(*kuadrant.Policies), o)
}

// Validate refuses options that no traffic could make sense of.
func (o Options) Validate() error {
	switch {
	case !(o.Headroom >= 1) || math.IsInf(o.Headroom, 0):
		return fmt.Errorf("--headroom must be a number from 1 up, not %v: it multiplies the least limits that lose nothing", o.Headroom)
	case o.Horizon < 0:
		return fmt.Errorf("--horizon must be above 0, not %s", o.Horizon)
	case o.Ceiling > 0 && len(o.Types) > 0 && !slices.Contains(o.Types, eventlimit.Server):
		return errors.New("--ceiling sets the Server limit, which --types leaves out\n  fix: add Server to --types")
	}
	return nil
}

// ParseTypes reads the names of types, in any letter case.
func ParseTypes(names []string) ([]eventlimit.Type, error) {
	var types []eventlimit.Type
	for _, name := range names {
		i := slices.IndexFunc(eventlimit.Types, func(t eventlimit.Type) bool { return strings.EqualFold(string(t), strings.TrimSpace(name)) })
		if i < 0 {
			return nil, fmt.Errorf("--types: there is no type %q\n  fix: choose from Server, Namespace, User and SourceAndObject", name)
		}
		if slices.Contains(types, eventlimit.Types[i]) {
			return nil, fmt.Errorf("--types names %s twice", eventlimit.Types[i])
		}
		types = append(types, eventlimit.Types[i])
	}
	return types, nil
}

// Prove replays the traffic under the plan's policy, and keeps the result.
func (p *Plan) Prove(ctx context.Context, t *sim.Traffic, sinks ...sim.Sink) (err error) {
	p.Proof, err = p.Replay(ctx, t, sinks...)
	if err != nil {
		return err
	}
	p.Lost = p.Proof.Collateral
	p.Uncontained = uncontained(p.Proof.Streams)
	return nil
}

// Replay runs any traffic under the planned limits, with no faults to flatter them.
func (p *Plan) Replay(ctx context.Context, t *sim.Traffic, sinks ...sim.Sink) (*tally.Result, error) {
	candidate, err := tally.Bind(t, planName, p.Policy)
	if err != nil {
		return nil, err
	}
	// A real server's verdicts were given under other limits, so there is nothing to compare.
	unjudged := *t
	unjudged.HasVerdicts = false
	results, err := tally.Run(ctx, &unjudged, limiter.Faults{}, []tally.Candidate{candidate}, sinks...)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// SayWarnings adds what makes the traffic itself a poor guide.
func (p *Plan) SayWarnings(c *Counts) {
	if c.Rejected > 0 {
		p.Say("taken-under-limit", "The trace was taken under a limit, which rejected %s, so it understates demand: "+
			"clients that are rejected send differently. Record again with higher limits, or add headroom.",
			words.Count(c.Rejected, p.Proof.Noun()))
	}
	// The plan says these in its own terms, or has made them so on purpose.
	covered := []string{"never-fired", "replicas", "flood-drains-server", "exempt", "limit-left-out"}
	for _, f := range p.Proof.Findings {
		if !slices.Contains(covered, f.Rule) {
			p.Findings = append(p.Findings, f)
		}
	}
}
