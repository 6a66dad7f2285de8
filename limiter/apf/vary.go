package apf

import (
	"fmt"
	"math"
	"slices"
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/config"
)

const seatsVariable = "seats"

type limited = flowcontrol.LimitedPriorityLevelConfiguration

// A variable is a number of a priority level that a sweep may change.
type variable struct {
	name, alias string
	least, most int64
	ofQueues    bool
	set         func(l *limited, value int32)
}

var levelVariables = []variable{
	{"shares", "nominalConcurrencyShares", 0, math.MaxInt32, false,
		func(l *limited, n int32) { l.NominalConcurrencyShares = &n }},
	{"lendablePercent", "", 0, 100, false, func(l *limited, n int32) { l.LendablePercent = &n }},
	{"borrowingLimitPercent", "", 0, math.MaxInt32, false, func(l *limited, n int32) { l.BorrowingLimitPercent = &n }},
	{"queues", "", 1, 10_000_000, true, func(l *limited, n int32) { l.LimitResponse.Queuing.Queues = n }},
	{"handSize", "", 1, 10_000_000, true, func(l *limited, n int32) { l.LimitResponse.Queuing.HandSize = n }},
	{"queueLengthLimit", "queueLength", 1, math.MaxInt32, true,
		func(l *limited, n int32) { l.LimitResponse.Queuing.QueueLengthLimit = n }},
}

func (v variable) appliesTo(l config.Level) bool { return !l.Exempt && (l.Queues > 0 || !v.ofQueues) }

func (v variable) isNamed(name string) bool {
	return name != "" && (strings.EqualFold(name, v.name) || strings.EqualFold(name, v.alias))
}

func variablesOf(l config.Level) (paths []string) {
	for _, v := range levelVariables {
		if v.appliesTo(l) {
			paths = append(paths, l.Name+"."+v.name)
		}
	}
	return paths
}

// With changes the server's seats, or a number of one level, such as workload-low.shares.
func (p *Policy) With(path string, value int64) (limiter.Policy, error) {
	if strings.EqualFold(path, seatsVariable) {
		changed, err := p.withSeats(value, givenSeats)
		if err != nil {
			return nil, err
		}
		return changed, nil
	}
	level, v, err := p.findVariable(path)
	switch {
	case err != nil:
		return nil, err
	case level.Name == flowcontrol.PriorityLevelConfigurationNameCatchAll:
		return nil, fmt.Errorf("a server refuses any change to the level %s", level.Name)
	case value < v.least || value > v.most:
		return nil, fmt.Errorf("%s must be from %d to %d, not %d", v.name, v.least, v.most, value)
	}
	objects := config.Merge(p.objects)
	i := slices.IndexFunc(objects, func(o config.Object) bool { return o.Level != nil && o.Level.Name == level.Name })
	v.set(objects[i].Level.Spec.Limited, int32(value))
	return p.rebuilt(objects, p.config.Seats), nil
}

func (p *Policy) findVariable(path string) (config.Level, variable, error) {
	dot := max(0, strings.LastIndex(path, "."))
	levelName, name := strings.ToLower(path[:dot]), strings.TrimPrefix(path[dot:], ".")
	index, found := p.config.Level(levelName)
	if !found {
		var names []string
		for _, l := range p.config.Levels {
			names = append(names, l.Name)
		}
		nearest, _ := diag.Nearest(levelName, names)
		return config.Level{}, variable{}, fmt.Errorf("there is no priority level %q; the nearest is %q",
			levelName, nearest)
	}
	level := p.config.Levels[index]
	if level.Exempt {
		return level, variable{}, fmt.Errorf("the level %s is exempt, so it has nothing to vary", level.Name)
	}
	for _, v := range levelVariables {
		if v.isNamed(name) && v.appliesTo(level) {
			return level, v, nil
		}
	}
	return level, variable{}, fmt.Errorf("the level %s has no %q\n  fix: vary one of %s",
		level.Name, name, strings.Join(append(variablesOf(level), seatsVariable), ", "))
}
