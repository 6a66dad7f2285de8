// Package sweep replays traffic at every point of a grid.
package sweep

import (
	"context"
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

// A Setup is what one run replays, before a sweep changes its limits.
type Setup struct {
	Traffic *sim.Traffic
	Faults  limiter.Faults
	Config  string
	Policy  limiter.Policy
	Checks  []Check
}

// A Check is an expectation of one stream's counts, or of all events.
type Check struct {
	Stream string // empty for all
	Lost   bool   // it counts emitted and lost events, in place of attempts and rejections
	Want   string
	Met    func(events, rejected int64) bool
}

// A Sweep is a replay at each point of a grid.
type Sweep struct {
	Traffic       string               `json:"traffic"`
	Config        string               `json:"config"`
	Axes          []Axis               `json:"variables"`
	Points        []Point              `json:"points"` // the last axis changes fastest
	Thresholds    []Threshold          `json:"edges"`
	Smallest      []map[string]float64 `json:"smallest"` // the limits' values that lose nothing, and could be no lower
	Notes         []string             `json:"notes,omitempty"`
	Findings      []limiter.Finding    `json:"findings"`
	SkippedLimits []string             `json:"leftOut,omitempty"`
	Estimate      bool                 `json:"estimate,omitempty"`
	// Says which expectations were not checked, and why.
	SkippedExpectations string `json:"skipped,omitempty"`
}

// A Point has the counts of the single run with its values.
type Point struct {
	Values     map[string]float64 `json:"values"`
	Events     int64              `json:"events"`
	Admitted   int64              `json:"admitted"`
	Rejected   int64              `json:"rejected"`
	Collateral int64              `json:"collateral"`
	Noisy      int64              `json:"noisy"`
	Client     *Losses            `json:"client,omitempty"` // set if the traffic has clients
	Tokens     *int64             `json:"tokensAdmitted,omitempty"`
	Limits     []Rejections       `json:"limits"`
	Met        *bool              `json:"met,omitempty"` // unset when nothing is expected
	Missed     []string           `json:"missed,omitempty"`
}

// Rejections counts the events that one limit rejected, whatever the others said.
type Rejections struct {
	Name       string `json:"name"`
	Rejected   int64  `json:"rejected"`
	Collateral int64  `json:"collateral"`

	Worst *tally.Worst `json:"worstWindow,omitempty"` // for a limit with fixed windows
}

func ofLimit(a Axis) bool   { return a.Limit }
func ofTraffic(a Axis) bool { return !a.Limit }

// Vary replays every point of a grid. It calls setUp once for each combination
// of the variables that change the traffic, and replays the limits' values together.
func Vary(ctx context.Context, axes []Axis, setUp func(values map[string]float64) (Setup, error)) (*Sweep, error) {
	g := grid(axes)
	if err := g.check(); err != nil {
		return nil, err
	}
	s := &Sweep{Axes: axes, Points: make([]Point, g.stride(-1)), Findings: []limiter.Finding{}}
	for i := range s.Points {
		s.Points[i].Values = g.values(i, func(Axis) bool { return true })
	}
	ofLimits := g.offsets(ofLimit)
	for _, base := range g.offsets(ofTraffic) {
		setup, err := setUp(g.values(base, ofTraffic))
		if err == nil {
			err = s.replay(ctx, setup, base, ofLimits)
		}
		if err != nil {
			return nil, err
		}
	}
	s.findThresholds()
	s.findSmallest()
	return s, nil
}

// replay takes the points that share one traffic, in as few rounds as memory allows.
func (s *Sweep) replay(ctx context.Context, setup Setup, base int, offsets []int) error {
	if err := s.checkLimits(setup.Policy); err != nil {
		return err
	}
	var r *round
	for i, offset := range offsets {
		point := &s.Points[base+offset]
		binding, err := s.bind(setup, point)
		if err != nil {
			return err
		}
		if i == 0 {
			if err := s.describe(setup, binding); err != nil {
				return err
			}
			setup.Traffic = setup.Traffic.SeenBy(binding)
			r = newRound(setup)
		}
		if err := r.add(ctx, point, binding); err != nil {
			return err
		}
		if r.full() || i == len(offsets)-1 {
			if err := r.replay(ctx); err != nil {
				return err
			}
			r = newRound(setup)
		}
	}
	return nil
}

// checkLimits refuses a bad value before any work is done.
func (s *Sweep) checkLimits(policy limiter.Policy) error {
	for _, a := range s.Axes {
		if !a.Limit {
			continue
		}
		if err := a.CheckWhole(); err != nil {
			return err
		}
		for _, value := range []float64{slices.Min(a.Values), slices.Max(a.Values)} {
			if _, err := policy.With(a.Name, int64(value)); err != nil {
				return fmt.Errorf("--vary %s: %w", a.Name, err)
			}
		}
	}
	return nil
}

func (s *Sweep) bind(setup Setup, point *Point) (_ *limiter.Binding, err error) {
	policy := setup.Policy
	for _, a := range s.Axes {
		if a.Limit && err == nil {
			policy, err = policy.With(a.Name, int64(point.Values[a.Name]))
		}
	}
	if err != nil {
		return nil, err
	}
	candidate, err := tally.Bind(setup.Traffic, setup.Config, policy)
	return candidate.Binding, err
}

// describe notes what holds for every point, as the first one shows it.
func (s *Sweep) describe(setup Setup, binding *limiter.Binding) error {
	if s.Config != "" {
		return nil
	}
	t := setup.Traffic
	s.Traffic, s.Config, s.Notes, s.Estimate = t.Name, setup.Config, t.Notes, t.Estimate
	for _, out := range binding.Skipped {
		finding := t.SkippedFinding(out)
		if slices.ContainsFunc(s.Axes, func(a Axis) bool { return a.Limit && a.varies(out.Name) }) {
			return fmt.Errorf("--vary cannot show anything for %s. %s", out.Name, finding.Message)
		}
		s.SkippedLimits, s.Findings = append(s.SkippedLimits, out.Name), append(s.Findings, finding)
	}
	s.Findings = slices.Concat(s.Findings, t.Findings, binding.Findings)
	return nil
}
