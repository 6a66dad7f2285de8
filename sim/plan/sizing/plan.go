// Package sizing holds what every kind of limiter's planner has in common.
package sizing

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// planName stands for the planned limits where a config's name goes.
const planName = "plan"

// A Planner sizes one kind of limiter for a job.
type Planner interface {
	// Plan needs the job to be loaded.
	Plan(ctx context.Context) (Result, error)
}

// A Result is a finished plan.
type Result interface {
	// Deliver writes the config if Options.Emit names a file, and returns the report.
	Deliver(stdout io.Writer) (report.Output, error)
	Figure(chart.Options) (chart.Figure, error)
	// Configs returns the planned limits, for the evidence in a report.
	Configs() []*config.Config
	// Failure says how the plan falls short, or is nil.
	Failure() error
}

// A Plan is what the plans of all kinds have: the limits, and the replay that proves them.
type Plan struct {
	Policy   limiter.Policy `json:"-"`
	Proof    *tally.Result  `json:"-"`
	Headroom float64        `json:"headroom"`
	Model    *Model         `json:"model,omitempty"`

	Lost        int64    `json:"lost"`                  // quiet events
	Uncontained []string `json:"uncontained,omitempty"` // the streams of floods that it rejects none of

	Findings []limiter.Finding `json:"findings"`
}

// A Model is a built-in scenario that stands in for the user's own traffic.
type Model struct {
	Name   string             `json:"name"`
	Params map[string]float64 `json:"params"`
}

// Configs implements Result.
func (p *Plan) Configs() []*config.Config {
	return []*config.Config{{Name: planName, Policy: p.Policy}}
}

// Shortfall returns a diag.Failure that says how the plan falls short, or nil.
// A planner may add shortfalls that only its own kind can have.
func (p *Plan) Shortfall(more ...string) error {
	var all []string
	if p.Lost > 0 {
		all = append(all, "loses "+words.Count(p.Lost, "quiet "+p.Proof.Noun()))
	}
	all = append(all, more...)
	if len(p.Uncontained) > 0 {
		all = append(all, "contains none of the flood in "+english.WordSeries(p.Uncontained, "and"))
	}
	if all == nil {
		return nil
	}
	return diag.Failure(words.Printable("the plan " + strings.Join(all, ", and ")))
}

// NoteSource says what the job's traffic leaves out. If it is a built-in, howToRecord tells how to get the real thing.
func (p *Plan) NoteSource(j *job.Job, howToRecord string) {
	if len(j.Faults.Restarts)+len(j.Faults.Outages) > 0 {
		p.Say("faults-left-out", "The scenario's faults are left out of the sizing and the replay, "+
			"since a limiter that restarts or has outages would flatter the plan.")
	}
	if j.Builtin {
		p.Model = &Model{Name: j.Name(), Params: j.Scenario.Params}
		p.Say("model", "`ratelab scenarios %s` prints the model's assumptions, and --set changes a param. %s",
			j.Name(), howToRecord)
	}
}

// Say adds a finding.
func (p *Plan) Say(rule, format string, args ...any) {
	p.Findings = append(p.Findings, limiter.Findingf(rule, format, args...))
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
