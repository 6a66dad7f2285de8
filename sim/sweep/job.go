package sweep

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/job"
)

// Job replays a loaded job at every point of a grid.
func Job(ctx context.Context, j *job.Job, axes []Axis) (*Sweep, error) {
	switch {
	case len(j.Configs) == 0:
		return nil, fmt.Errorf("%s has no limits to sweep\n  fix: give --config FILE, or --limit Server=500/2000",
			j.Name())
	case len(j.Configs) > 1:
		return nil, errors.New("a sweep varies one --config; `ratelab run` compares several")
	}
	axes = slices.Clone(axes)
	for i := range axes {
		if err := checkAxis(j, &axes[i]); err != nil {
			return nil, err
		}
	}
	s, err := Vary(ctx, axes, func(values map[string]float64) (Setup, error) {
		if len(values) == 0 {
			return setupOf(j), nil
		}
		changed, err := j.With(changesFor(j, values))
		if err != nil {
			return Setup{}, fmt.Errorf("at %s: %w", Describe(axes, values), err)
		}
		return setupOf(changed), nil
	})
	if err == nil && j.Builtin && len(j.Scenario.Expect) > 0 {
		s.SkippedExpectations = j.SkipMessage(j.BuiltinChanged("a sweep changes it"))
	}
	return s, err
}

// checkAxis finds what a variable names. A param beats a flag of the same name.
func checkAxis(j *job.Job, a *Axis) error {
	if _, isParam := j.Scenario.Params[a.Name]; isParam {
		return nil
	}
	if throttle, found := findThrottle(j, a.Name); found {
		return throttle.check(a)
	}
	a.Limit = strings.Contains(a.Name, ".") && !misnamesThrottle(j, a.Name) ||
		slices.Contains(j.Configs[0].Policy.Kind().Variables, strings.ToLower(a.Name))
	if a.Limit {
		return nil
	}
	switch name, lowest := strings.ToLower(a.Name), slices.Min(a.Values); {
	case name == Scale && lowest <= 0:
		return fmt.Errorf("--vary %s takes numbers above 0, not %v", name, lowest)
	case name == Replicas && (lowest < 1 || slices.Max(a.Values) > sim.MaxReplicas):
		return fmt.Errorf("--vary %s takes numbers from 1 to the limit of %d", name, sim.MaxReplicas)
	case name == Scale:
		a.Name = name
		return nil
	case name == Replicas || name == Seed:
		a.Name = name
		return a.CheckWhole()
	}
	choices := variables(j)
	nearest, _ := diag.Nearest(a.Name, choices)
	return fmt.Errorf("--vary: there is no variable %q; the nearest is %q\n  fix: vary one of %s",
		a.Name, nearest, strings.Join(choices, ", "))
}

// variables lists what a sweep can vary.
func variables(j *job.Job) []string {
	names := append([]string{Scale, Replicas, Seed}, slices.Sorted(maps.Keys(j.Scenario.Params))...)
	for _, v := range throttleVariables(j) {
		names = append(names, v.name)
	}
	return append(names, limitVariables(j)...)
}

func limitVariables(j *job.Job) (names []string) {
	for _, c := range j.Configs {
		for _, s := range c.Policy.Settings() {
			names = append(names, s.Variables...)
		}
		for _, name := range c.Policy.Kind().Variables {
			if !strings.Contains(name, ".") { // it belongs to no one limit
				names = append(names, name)
			}
		}
	}
	return names
}

func changesFor(j *job.Job, values map[string]float64) job.Changes {
	changes := j.Options.Changes
	changes.Throttles = throttlesAt(j, values)
	changes.Params = map[string]float64{}
	maps.Copy(changes.Params, j.Options.Params)
	for name, value := range values {
		switch _, isParam := j.Scenario.Params[name]; {
		case isParam:
			changes.Params[name] = value
		case name == Scale:
			changes.Scale = value
		case name == Replicas:
			changes.Replicas = int(value)
		case name == Seed:
			changes.Seed = new(int64(value))
		}
	}
	return changes
}

// setupOf drops a built-in's expectations, as run does once a flag changes it:
// they describe its lesson, which may be a loss.
func setupOf(j *job.Job) Setup {
	s := Setup{
		Traffic: j.TrafficWithProgress("sweeping"), Faults: j.Faults, Config: j.Configs[0].Name,
		Policy: j.Configs[0].Policy,
	}
	if j.Builtin {
		return s
	}
	for _, e := range j.Expect {
		s.Checks = append(s.Checks, Check{Stream: e.Stream, Lost: e.Lost, Want: e.String(), Met: e.Met})
	}
	return s
}
