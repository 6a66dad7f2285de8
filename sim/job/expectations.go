package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
)

// chooseExpectations drops those of a built-in that flags have changed, since they describe it as it ships.
func (j *Job) chooseExpectations() error {
	o, t := &j.Options, j.Traffic
	changedTraffic := o.Seed != nil || o.Duration != 0 || o.Replicas != 0 || cmp.Or(o.Scale, 1) != 1 ||
		len(o.Params) > 0 || o.From+o.To != ""
	j.Expect = j.Scenario.Expect
	if j.changedBuiltinLimits() || j.Builtin && changedTraffic {
		j.Expect = nil
	}
	for _, e := range j.Expect {
		if e.Stream != "" && !slices.Contains(t.Streams, e.Stream) {
			nearest, _ := diag.Nearest(e.Stream, t.Streams)
			return e.Error("unknown-stream", fmt.Sprintf("there is no stream %q; the nearest is %q", e.Stream, nearest),
				"name a stream, or leave the key out to mean all events")
		}
	}
	return nil
}

// SkipMessage says that the scenario's expectations were not checked, and why.
func (j *Job) SkipMessage(why string) string {
	return fmt.Sprintf("Skipped %s: %s", words.Count(int64(len(j.Scenario.Expect)), "expectation"), why)
}

// BuiltinChanged explains why a built-in is not held to its expectations.
func (j *Job) BuiltinChanged(how string) string {
	return fmt.Sprintf("a built-in scenario is checked only as it ships, and %s. "+
		"To check your own, start from `ratelab scenarios %s > mine.yaml`.", how, j.Name())
}
