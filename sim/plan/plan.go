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

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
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

// A Plan is a set of limits with the reasons for each number and the replay that proves them.
type Plan struct {
	Policy   limiter.Policy `json:"-"`
	Proof    *sim.Result    `json:"-"`
	Headroom float64        `json:"headroom"`
	Horizon  sim.Seconds    `json:"horizon,omitempty"`

	Buckets []Bucket `json:"buckets,omitempty"` // for EventRateLimit
	Quotas  []Quota  `json:"quotas,omitempty"`  // for Kuadrant

	Lost        int64    `json:"lost"`                  // quiet events, OwnLost aside
	OwnLost     int64    `json:"ownLost"`               // a flooding sender's quiet events, refused in the wake of its flood
	Uncontained []string `json:"uncontained,omitempty"` // the streams of floods that it refuses none of

	MostStored int64             `json:"mostStored,omitempty"` // events in etcd; 0 when nothing bounds them
	Findings   []limiter.Finding `json:"findings"`
}

// Holds reports whether the replay loses no quiet event and checks every flood.
func (p *Plan) Holds() bool { return p.Lost == 0 && len(p.Uncontained) == 0 }

// Say adds a finding.
func (p *Plan) Say(rule, format string, args ...any) {
	p.Findings = append(p.Findings, limiter.Finding{Rule: rule, Message: strings.TrimSpace(fmt.Sprintf(format, args...))})
}

// Make sizes limits for the traffic. The current policy, which may be nil, says
// which kind: a Kuadrant policy keeps all but its numbers, whereas
// EventRateLimit limits are there only to be compared with.
func Make(ctx context.Context, t *sim.Traffic, current limiter.Policy, o Options) (*Plan, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	if t.Estimate {
		return nil, fmt.Errorf("%s comes from a dump of stored events, which has lost their arrival times and so their bursts: limits sized on it would be too low\n"+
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
	return planQuotas(ctx, t, current, o)
}

// Validate refuses options that no traffic could make sense of.
func (o Options) Validate() error {
	switch {
	case !(o.Headroom >= 1) || math.IsInf(o.Headroom, 0):
		return fmt.Errorf("--headroom must be a number from 1 up, not %v: it multiplies the least limits that lose nothing", o.Headroom)
	case o.Horizon < 0:
		return fmt.Errorf("--horizon must be above 0, not %s", o.Horizon)
	case o.Ceiling > 0 && len(o.Types) > 0 && !slices.Contains(o.Types, eventlimit.Server):
		return errors.New("--ceiling caps the Server limit, which --types leaves out\n  fix: add Server to --types")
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

// prove replays the traffic under the plan's policy, with no faults to flatter it.
func (p *Plan) prove(ctx context.Context, t *sim.Traffic, w *wake, sinks ...sim.Sink) error {
	var err error
	if p.Proof, err = p.Replay(ctx, t, append(sinks, w.add)...); err != nil {
		return err
	}
	p.Lost, p.OwnLost, p.Uncontained = p.Proof.Collateral-w.own, w.own, uncontained(p.Proof.Streams)
	return nil
}

// uncontained names the streams of the floods that lose nothing. A noisy stream is
// a flood of its own, and what is marked noisy within the others makes one more.
func uncontained(streams []sim.StreamResult) []string {
	var whole, marked []string
	markedRefused := false
	for _, s := range streams {
		switch refused := s.Rejected > s.Collateral; {
		case s.Noisy == 0:
		case s.Noisy < s.Events:
			marked, markedRefused = append(marked, s.Name), markedRefused || refused
		case !refused:
			whole = append(whole, s.Name)
		}
	}
	if markedRefused {
		return whole
	}
	return append(whole, marked...)
}

// Replay runs any traffic under the planned limits.
func (p *Plan) Replay(ctx context.Context, t *sim.Traffic, sinks ...sim.Sink) (*sim.Result, error) {
	candidate, err := sim.Bind(t, planName, p.Policy)
	if err != nil {
		return nil, err
	}
	// A real server's verdicts were given under other limits, so there is nothing to compare.
	unjudged := *t
	unjudged.HasVerdicts = false
	results, err := sim.Run(ctx, &unjudged, limiter.Faults{}, []sim.Candidate{candidate}, sinks...)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
