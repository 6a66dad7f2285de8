package buckets

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/report"
)

// What this package plans, and the values that it takes for sizing.Options.
var (
	Kind  = eventlimit.Kind
	Types = eventlimit.Kind.Limits
	Forms = installer.Forms
)

// clusterModel is the built-in that stands in for a user's cluster. Its limits are not the user's.
const clusterModel = "cluster"

const howToRecord = "To record your own cluster, put the rule " +
	`{level: Request, resources: [{group: "", resources: [events]}]} first in kube-apiserver's audit policy, ` +
	"and run `ratelab plan audit.log`."

// A jobPlanner plans for a job, and writes the config so that it can take the place of the job's own.
type jobPlanner struct {
	job     *job.Job
	options Options
	target  installer.Target
	emit    string
}

// New returns the planner for a job that has been opened.
func New(j *job.Job, o sizing.Options) (sizing.Planner, error) {
	if o.Serve != 0 {
		return nil, errors.New("--serve sizes quotas for each user, and token buckets are sized to lose no quiet " +
			"event\n" +
			"  fix: leave it out and mark a flood with --noisy, or give a gateway's policy as --config")
	}
	types, err := parseTypes(o.Types)
	if err != nil {
		return nil, err
	}
	var form installer.Form
	if o.Form != "" {
		if err := form.Set(o.Form); err != nil {
			return nil, fmt.Errorf("--as: there is no form %q; %w", o.Form, err)
		}
	}
	target, err := installer.NewTarget(form, ConfigFiles(j))
	if err != nil {
		return nil, err
	}
	options := Options{Headroom: o.Headroom, Types: types, Horizon: o.Horizon, Ceiling: o.Ceiling, Curves: o.Curves}
	// A trace lists its columns whether or not they are read, but a scenario does not.
	j.Options.Reads = func(attribute string) bool {
		return options.reads(attribute) || j.Scenario.Trace == nil && ofGateway(attribute)
	}
	return &jobPlanner{j, options, target, o.Emit}, nil
}

// Plan implements sizing.Planner.
func (p *jobPlanner) Plan(ctx context.Context) (sizing.Result, error) {
	current, err := p.currentLimits()
	if err != nil {
		return nil, err
	}
	plan, err := Make(ctx, p.job.TrafficWithProgress("planning"), current, p.options)
	if err != nil {
		return nil, err
	}
	plan.NoteSource(p.job, howToRecord)
	return &result{plan, p.target, p.emit}, nil
}

// currentLimits returns those that the user has now.
func (p *jobPlanner) currentLimits() (eventlimit.Policy, error) {
	switch j := p.job; {
	case j.Builtin && j.Name() == clusterModel && len(j.Options.Configs) == 0:
		return eventlimit.ParseLimits(j.Options.Limits)
	case len(j.Configs) == 0:
		return nil, nil
	default:
		return j.Configs[0].Policy.(eventlimit.Policy), nil
	}
}

// A result is a plan that knows where its config goes.
type result struct {
	*Plan
	target installer.Target
	emit   string
}

// Deliver implements sizing.Result.
func (r *result) Deliver(stdout io.Writer) (report.Output, error) {
	limits := r.Policy.(eventlimit.Policy)
	if r.emit == "" {
		return r.output(r.target.Preview(limits), r.target.Rollout("")), nil
	}
	path := r.emit
	if output.WritesStdout(path) {
		path = output.Stdio
	}
	return r.output("", r.target.Rollout(path)), Emit(r.target, limits, r.emit, stdout)
}
