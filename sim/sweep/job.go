package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/sweep"
)

// Sweep replays the loaded job at every point of a grid.
func (j *Job) Sweep(ctx context.Context, axes []sweep.Axis) (*sweep.Sweep, error) {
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
	s, err := sweep.Vary(ctx, axes, func(values map[string]float64) (sweep.Setup, error) {
		if len(values) == 0 {
			return j.setup(), nil
		}
		changed, err := j.With(j.changesFor(values))
		if err != nil {
			return sweep.Setup{}, fmt.Errorf("at %s: %w", sweep.Describe(axes, values), err)
		}
		return changed.setup(), nil
	})
	if err == nil && j.Builtin && len(j.Scenario.Expect) > 0 {
		s.SkippedExpectations = j.skipMessage(j.builtinChanged("a sweep changes it"))
	}
	return s, err
}

// checkAxis finds what a variable names. A param beats a flag of the same name.
func (j *Job) checkAxis(a *sweep.Axis) error {
	if _, isParam := j.Scenario.Params[a.Name]; isParam {
		return nil
	}
	if a.Limit = strings.Contains(a.Name, "."); a.Limit {
		return nil
	}
	switch name, lowest := strings.ToLower(a.Name), slices.Min(a.Values); {
	case name == sweep.Scale && lowest <= 0:
		return fmt.Errorf("--vary %s takes numbers above 0, not %v", name, lowest)
	case name == sweep.Replicas && (lowest < 1 || slices.Max(a.Values) > sim.MaxReplicas):
		return fmt.Errorf("--vary %s takes numbers from 1 to the limit of %d", name, sim.MaxReplicas)
	case name == sweep.Scale:
		a.Name = name
		return nil
	case name == sweep.Replicas || name == sweep.Seed:
		a.Name = name
		return a.CheckWhole()
	}
	choices := j.variables()
	nearest, _ := diag.Nearest(a.Name, choices)
	return fmt.Errorf("--vary: there is no variable %q; the nearest is %q\n  fix: vary one of %s", a.Name, nearest, strings.Join(choices, ", "))
}

// variables lists what a sweep can vary.
func (j *Job) variables() []string {
	names := append([]string{sweep.Scale, sweep.Replicas, sweep.Seed}, slices.Sorted(maps.Keys(j.Scenario.Params))...)
	for _, c := range j.Configs {
		for _, s := range c.Policy.Settings() {
			names = append(names, s.Variables...)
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
		case name == sweep.Scale:
			changes.Scale = value
		case name == sweep.Replicas:
			changes.Replicas = int(value)
		case name == sweep.Seed:
			changes.Seed = new(int64(value))
		}
	}
	return changes
}

// setup drops a built-in's expectations, as run does once a flag changes it: they describe its lesson, which may be a loss.
func (j *Job) setup() sweep.Setup {
	s := sweep.Setup{Traffic: j.showingProgress("sweeping"), Faults: j.Faults, Config: j.Configs[0].Name, Policy: j.Configs[0].Policy}
	if j.Builtin {
		return s
	}
	for _, e := range j.Expect {
		s.Checks = append(s.Checks, sweep.Check{Stream: e.Stream, Want: e.String(), Met: e.Met})
	}
	return s
}
