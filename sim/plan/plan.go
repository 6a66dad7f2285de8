// Package plan finds the planner for a job's kind of limiter.
package plan

import (
	"errors"
	"fmt"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan/buckets"
	"github.com/ratelab/ratelab/sim/plan/quotas"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// planners has one for each kind of limiter that can be sized. A job with no limits yet gets the first.
var planners = []struct {
	kind *limiter.Kind
	new  func(*job.Job, sizing.Options) (sizing.Planner, error)
}{
	{buckets.Kind, buckets.New},
	{quotas.Kind, quotas.New},
}

// The values that Options.Types and Options.Form take.
var (
	Types = buckets.Types
	Forms = buckets.Forms
)

// New returns the planner for a job that has been opened. It checks the options
// and tells the job which attributes to keep, so it comes before Job.Load.
func New(j *job.Job, o sizing.Options) (sizing.Planner, error) {
	if len(j.Given) > 1 {
		return nil, errors.New("a plan is held against one --config, the current one; `ratelab run` compares several")
	}
	if err := o.Validate(); err != nil {
		return nil, err
	}
	for _, p := range planners {
		if len(j.Configs) == 0 || j.Configs[0].Policy.Kind() == p.kind {
			return p.new(j, o)
		}
	}
	current := j.Configs[0]
	return nil, fmt.Errorf("%s holds limits of %s, which plan cannot size\n"+
		"  fix: try other numbers with `ratelab sweep`",
		current.Name, current.Policy.Kind().Name)
}
