package sweep

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/traffic"
)

// A throttleVariable is a client's qps or burst: STREAM.client.qps, or client.qps for every stream that has a client.
type throttleVariable struct {
	name   string
	stream string // empty for all
	burst  bool
}

func throttleVariables(j *job.Job) (variables []throttleVariable) {
	add := func(prefix, stream string) {
		variables = append(variables, throttleVariable{prefix + "qps", stream, false},
			throttleVariable{prefix + "burst", stream, true})
	}
	for _, s := range j.Scenario.Streams {
		if s.Client == nil {
			continue
		}
		if variables == nil {
			add("client.", "")
		}
		add(s.Name+".client.", s.Name)
	}
	return variables
}

// findThrottle also takes the short STREAM.qps, unless a limit has a variable of that name.
func findThrottle(j *job.Job, name string) (throttleVariable, bool) {
	named := func(variable string) bool { return strings.EqualFold(variable, name) }
	for _, v := range throttleVariables(j) {
		short := v.stream + ".qps"
		if v.burst {
			short = v.stream + ".burst"
		}
		if named(v.name) || named(short) && !slices.ContainsFunc(limitVariables(j), named) {
			return v, true
		}
	}
	return throttleVariable{}, false
}

func (v throttleVariable) check(a *Axis) error {
	lowest, highest := slices.Min(a.Values), slices.Max(a.Values)
	switch {
	case v.burst && (lowest < 1 || highest > math.MaxInt32):
		return fmt.Errorf("--vary %s takes whole numbers from 1 to 2,147,483,647", a.Name)
	case v.burst:
		return a.CheckWhole()
	case lowest < scenarios.MinQPS || highest > scenarios.MaxQPS:
		return fmt.Errorf("--vary %s takes numbers from one millionth to one billion", a.Name)
	}
	return nil
}

func (v throttleVariable) at(value float64) traffic.Throttle {
	if v.burst {
		return traffic.Throttle{Stream: v.stream, Burst: int(value)}
	}
	return traffic.Throttle{Stream: v.stream, QPS: value}
}

// throttlesAt lists the changes to every client first, so that one stream's own variable wins over them.
func throttlesAt(j *job.Job, values map[string]float64) []traffic.Throttle {
	var throttles []traffic.Throttle
	for name, value := range values {
		_, isParam := j.Scenario.Params[name]
		if v, found := findThrottle(j, name); found && !isParam {
			throttles = append(throttles, v.at(value))
		}
	}
	slices.SortFunc(throttles, func(a, b traffic.Throttle) int { return strings.Compare(a.Stream, b.Stream) })
	return throttles
}

// misnamesThrottle reports whether a variable that findThrottle does not know is still meant for a client.
func misnamesThrottle(j *job.Job, name string) bool {
	ofClient := func(variable string) bool { return strings.Contains(strings.ToLower("."+variable), ".client.") }
	return ofClient(name) && !slices.ContainsFunc(limitVariables(j), ofClient)
}
