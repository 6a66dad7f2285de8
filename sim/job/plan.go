package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan"
)

// restartScenario is a storm that any cluster will have, and that little traffic shows.
const restartScenario = "controller-restart"

// PlanReads returns the Options.Reads of a job that is to be planned.
func PlanReads(o plan.Options) func(string) bool {
	return func(attribute string) bool { return o.Reads(attribute) || strings.HasPrefix(attribute, identityPrefix) }
}

// Plan sizes limits for the loaded traffic.
func (j *Job) Plan(ctx context.Context, o plan.Options) (*plan.Plan, error) {
	if len(j.Configs) > 1 {
		return nil, errors.New("a plan is held against one --config, the current one; `ratelab run` compares several")
	}
	var current limiter.Policy
	if len(j.Configs) == 1 {
		current = j.Configs[0].Policy
	}
	p, err := plan.Make(ctx, j.showingProgress("planning"), current, o)
	if err != nil {
		return nil, err
	}
	_, isEventLimit := p.Policy.(eventlimit.Policy)
	if isEventLimit {
		if err := tryRestart(ctx, p); err != nil {
			return nil, err
		}
	}
	if len(j.Faults.Restarts)+len(j.Faults.Lapses) > 0 {
		p.Say("faults-left-out", "The scenario's faults are left out of the sizing and the replay, since a limiter that restarts or lapses would flatter the plan.")
	}
	if j.Builtin && isEventLimit {
		p.Say("model", "This is a model, not your cluster: `ratelab scenarios %s` prints its assumptions. To record the real thing, put the rule "+
			`{level: Request, resources: [{group: "", resources: [events]}]} first in kube-apiserver's audit policy, and run `+"`ratelab plan audit.log`.", j.name())
	} else if j.Builtin {
		p.Say("model", "This is a model, not your gateway: `ratelab scenarios %s` prints its assumptions. For the real thing, plan on a CSV of your requests.", j.name())
	}
	return p, nil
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

func tryRestart(ctx context.Context, p *plan.Plan) error {
	restart, err := Open(Options{Traffic: []string{restartScenario}, Readable: true})
	if err != nil {
		return err
	}
	if err := restart.Load(ctx); err != nil {
		return err
	}
	r, err := p.Replay(ctx, restart.Traffic)
	if err != nil {
		return err
	}
	var refusing []string
	for _, l := range slices.DeleteFunc(r.Limits, func(l sim.LimitResult) bool { return l.Rejected == 0 }) {
		refusing = append(refusing, l.Name)
	}
	loss := "none of its " + limiter.Count(r.Events, "event")
	if r.Rejected > 0 {
		loss = fmt.Sprintf("%s of its %s (%s) to %s", limiter.Decimal(float64(r.Rejected), 0), limiter.Count(r.Events, "event"),
			limiter.Share(r.Rejected, r.Events), english.WordSeries(refusing, "and"))
	}
	p.Say(restartScenario, "A controller restart (the built-in %s, on its own) would lose %s.", restartScenario, loss)
	return nil
}

// Unsound returns a Failure that says how a plan falls short, or nil.
func Unsound(p *plan.Plan) error {
	var faults []string
	if p.Lost > 0 {
		faults = append(faults, "loses "+limiter.Count(p.Lost, "quiet event"))
	}
	if len(p.Uncontained) > 0 {
		faults = append(faults, "contains none of the flood in "+english.WordSeries(p.Uncontained, "and"))
	}
	if faults == nil {
		return nil
	}
	return Failure(limiter.Printable("the plan " + strings.Join(faults, ", and ")))
}
