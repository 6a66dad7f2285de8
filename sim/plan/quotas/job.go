package quotas

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/ratelab/ratelab/internal/seal"

	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/report"
)

// Kind is what this package plans.
var Kind = kuadrant.Kind

// A jobPlanner plans for a job whose config holds Kuadrant's policies.
type jobPlanner struct {
	job     *job.Job
	options sizing.Options
}

// New returns the planner for a job that has been opened.
func New(j *job.Job, o sizing.Options) (sizing.Planner, error) {
	if len(o.Types) > 0 || o.Horizon != 0 || o.Ceiling != 0 {
		return nil, errors.New("--types, --horizon and --ceiling size token buckets, " +
			"and this config is a Kuadrant policy\n" +
			"  fix: leave them out; the policy's own limits and windows are sized")
	}
	if o.Form != "" {
		return nil, fmt.Errorf("--as %s is a form of an API server's limits; leave it out to get Kuadrant's policies",
			o.Form)
	}
	j.Options.Reads = Kind.ViewsRead // so that an outlier can be named by its identity
	return &jobPlanner{j, o}, nil
}

// Plan implements sizing.Planner.
func (p *jobPlanner) Plan(ctx context.Context) (sizing.Result, error) {
	current := p.job.Configs[0].Policy.(*kuadrant.Policies)
	plan, err := Make(ctx, p.job.TrafficWithProgress("planning"), current, p.options)
	if err != nil {
		return nil, err
	}
	plan.NoteSource(p.job, "For your own gateway, plan on a log of its requests.")
	return &result{plan, p.options.Emit}, nil
}

// A result is a plan that knows where its config goes.
type result struct {
	*Plan
	emit string
}

// Deliver implements sizing.Result.
func (r *result) Deliver(stdout io.Writer) (report.Output, error) {
	policies := r.Policy.(*kuadrant.Policies)
	body, err := policies.YAML()
	if err != nil {
		return report.Output{}, err
	}
	text := seal.Add(string(body))
	switch {
	case r.emit != "":
		return r.output(""), sizing.Emit(r.emit, stdout, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	case policies.HoldsCredentials():
		// With pseudonyms in it, a policy that was copied from the report would not work.
		text = "# The policies are not shown, because a credential is written in one. --emit FILE writes them.\n"
	}
	return r.output(text), nil
}
