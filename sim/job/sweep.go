package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan"
)

// Sweep replays the loaded job at every point of a grid.
func (j *Job) Sweep(ctx context.Context, axes []plan.Axis) (*plan.Sweep, error) {
	switch {
	case len(j.Configs) == 0:
		return nil, fmt.Errorf("%s has no limits to sweep\n  fix: give --config FILE, or --limit Server=500/2000", j.name())
	case len(j.Configs) > 1:
		return nil, errors.New("a sweep varies one --config; `ratelab run` compares several")
	}
	axes = slices.Clone(axes)
	for i := range axes {
		if err := j.checkAxis(&axes[i]); err != nil {
			return nil, err
		}
	}
	s, err := plan.Vary(ctx, axes, func(values map[string]float64) (plan.Setup, error) {
		if len(values) == 0 {
			return j.setup(), nil
		}
		changed, err := j.With(j.changesFor(values))
		if err != nil {
			return plan.Setup{}, fmt.Errorf("at %s: %w", plan.Describe(axes, values), err)
		}
		return changed.setup(), nil
	})
	if err == nil && j.Builtin && len(j.Scenario.Expect) > 0 {
		s.Skipped = j.skipMessage(j.builtinChanged("a sweep changes it"))
	}
	return s, err
}

// checkAxis finds what a variable names. A param beats a flag of the same name.
func (j *Job) checkAxis(a *plan.Axis) error {
	if _, isParam := j.Scenario.Params[a.Name]; isParam {
		return nil
	}
	if a.Limit = strings.Contains(a.Name, "."); a.Limit {
		return nil
	}
	switch name, lowest := strings.ToLower(a.Name), slices.Min(a.Values); {
	case name == plan.Scale && lowest <= 0:
		return fmt.Errorf("--vary %s takes numbers above 0, not %v", name, lowest)
	case name == plan.Replicas && (lowest < 1 || slices.Max(a.Values) > sim.MaxReplicas):
		return fmt.Errorf("--vary %s takes numbers from 1 to the limit of %d", name, sim.MaxReplicas)
	case name == plan.Scale:
		a.Name = name
		return nil
	case name == plan.Replicas || name == plan.Seed:
		a.Name = name
		return a.CheckWhole()
	}
	choices := j.variables()
	nearest, _ := limiter.Nearest(a.Name, choices)
	return fmt.Errorf("--vary: there is no variable %q; the nearest is %q\n  fix: vary one of %s", a.Name, nearest, strings.Join(choices, ", "))
}

// variables lists what a sweep can vary.
func (j *Job) variables() []string {
	names := append([]string{plan.Scale, plan.Replicas, plan.Seed}, slices.Sorted(maps.Keys(j.Scenario.Params))...)
	for _, c := range j.Configs {
		for _, s := range c.Policy.Settings() {
			fields := []string{"qps", "burst", "cacheSize", "limit"}
			for i := 0; i < len(s.Rates) && len(s.Rates) > 1; i++ {
				fields = append(fields, s.Rates[i].Window+".limit")
			}
			for _, field := range fields {
				if _, err := c.Policy.With(s.Name+"."+field, 1); err == nil {
					names = append(names, s.Name+"."+field)
				}
			}
		}
	}
	return names
}

func (j *Job) changesFor(values map[string]float64) Changes {
	changes := j.Options.Changes
	changes.Params = map[string]float64{}
	maps.Copy(changes.Params, j.Options.Params)
	for name, value := range values {
		switch _, isParam := j.Scenario.Params[name]; {
		case isParam:
			changes.Params[name] = value
		case name == plan.Scale:
			changes.Scale = value
		case name == plan.Replicas:
			changes.Replicas = int(value)
		case name == plan.Seed:
			changes.Seed = new(int64(value))
		}
	}
	return changes
}

// setup drops a built-in's expectations, as run does once a flag changes it: they describe its lesson, which may be a loss.
func (j *Job) setup() plan.Setup {
	s := plan.Setup{Traffic: j.showingProgress("sweeping"), Faults: j.Faults, Config: j.Configs[0].Name, Policy: j.Configs[0].Policy}
	if j.Builtin {
		return s
	}
	for _, e := range j.Expect {
		s.Checks = append(s.Checks, plan.Check{Stream: e.Stream, Want: e.String(), Met: e.Met})
	}
	return s
}
