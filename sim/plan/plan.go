package job

import (
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan"
)

// clusterModel is the built-in that stands in for a user's cluster. Its limits are not the user's.
const clusterModel = "cluster"

// PlanReads returns the Options.Reads of a job that is to be planned.
func PlanReads(o plan.Options) func(string) bool {
	return func(attribute string) bool { return o.Reads(attribute) || kuadrant.Kind.ViewsRead(attribute) }
}

// Plan sizes limits for the loaded traffic.
func (j *Job) Plan(ctx context.Context, o plan.Options) (*plan.Plan, error) {
	current, err := j.currentPolicy()
	if err != nil {
		return nil, err
	}
	p, err := plan.Make(ctx, j.showingProgress("planning"), current, o)
	if err != nil {
		return nil, err
	}
	if len(j.Faults.Restarts)+len(j.Faults.Outages) > 0 {
		p.Say("faults-left-out", "The scenario's faults are left out of the sizing and the replay, "+
			"since a limiter that restarts or has outages would flatter the plan.")
	}
	if !j.Builtin {
		return p, nil
	}
	p.Model = &plan.Model{Name: j.name(), Params: j.Scenario.Params}
	if len(p.Buckets) > 0 {
		p.Say("model", "`ratelab scenarios %s` prints the model's assumptions, and --set changes a param. To record your own cluster, put the rule "+
			`{level: Request, resources: [{group: "", resources: [events]}]} first in kube-apiserver's audit policy, and run `+"`ratelab plan audit.log`.", j.name())
	} else {
		p.Say("model", "`ratelab scenarios %s` prints the model's assumptions. For your own gateway, plan on a CSV of its requests.", j.name())
	}
	return p, nil
}

// currentPolicy returns the limits that the user has now, or nil.
func (j *Job) currentPolicy() (limiter.Policy, error) {
	switch {
	case len(j.Configs) > 1:
		return nil, errors.New("a plan is held against one --config, the current one; `ratelab run` compares several")
	case j.Builtin && j.name() == clusterModel && len(j.Options.Configs) == 0:
		limits, err := config.ParseLimits(j.Options.Limits)
		return eventlimit.Policy(limits), err
	case len(j.Configs) == 0:
		return nil, nil
	}
	return j.Configs[0].Policy, nil
}

// showingProgress returns the traffic, which reports how far each pass over it has come.
func (j *Job) showingProgress(task string) *sim.Traffic {
	t := j.Traffic
	return t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			if len(events) > 0 {
				j.progress(task, int64(events[len(events)-1].At), int64(t.End))
			}
		}
	})
}

// Unsound returns a Failure that says how a plan falls short, or nil.
func Unsound(p *plan.Plan) error {
	var faults []string
	if p.Lost > 0 {
		faults = append(faults, "loses "+words.Count(p.Lost, "quiet "+p.Proof.Noun()))
	}
	if r := p.Routine; r != nil && r.RejectedByCeiling > 0 {
		faults = append(faults, "has a ceiling that rejects "+words.Share(r.RejectedByCeiling, r.Events)+" of routine work")
	}
	if len(p.Uncontained) > 0 {
		faults = append(faults, "contains none of the flood in "+english.WordSeries(p.Uncontained, "and"))
	}
	if faults == nil {
		return nil
	}
	return Failure(words.Printable("the plan " + strings.Join(faults, ", and ")))
}
