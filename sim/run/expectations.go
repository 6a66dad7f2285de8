package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/tally"
)

// A Failure is a check that failed. All outputs are still written, and the exit status is 1.
type Failure string

func (f Failure) Error() string { return string(f) }

func (j *Job) chooseExpectations() error {
	o, t := &j.Options, j.Traffic
	changedTraffic := o.Seed != nil || o.Duration != 0 || o.Replicas != 0 || cmp.Or(o.Scale, 1) != 1 || len(o.Params) > 0 || o.From+o.To != ""
	if j.Expect = j.Scenario.Expect; j.changedBuiltinLimits() || j.Builtin && changedTraffic {
		j.Expect = nil
	}
	for _, e := range j.Expect {
		if e.Stream != "" && !slices.Contains(t.Streams, e.Stream) {
			nearest, _ := diag.Nearest(e.Stream, t.Streams)
			return e.Error("unknown-stream", fmt.Sprintf("there is no stream %q; the nearest is %q", e.Stream, nearest), "name a stream, or leave the key out to mean all events")
		}
	}
	return nil
}

// noteSkipped says in a result that the scenario's expectations were not checked, if that is so.
func (j *Job) noteSkipped(r *tally.Result, why string) {
	if len(j.Expect) > 0 || len(j.Scenario.Expect) == 0 {
		return
	}
	for _, e := range j.Scenario.Expect {
		r.SkippedExpectations = append(r.SkippedExpectations, e.String())
	}
	r.Findings = slices.Insert(r.Findings, 0, limiter.Finding{Rule: tally.SkippedRule, Message: j.skipMessage(why)})
}

func (j *Job) skipMessage(why string) string {
	return fmt.Sprintf("Skipped %s: %s", words.Count(int64(len(j.Scenario.Expect)), "expectation"), why)
}

// builtinChanged explains why a built-in is not held to its expectations.
func (j *Job) builtinChanged(how string) string {
	return fmt.Sprintf("a built-in scenario is checked only as it ships, and %s. "+
		"To check your own, start from `ratelab scenarios %s > mine.yaml`.", how, j.name())
}

// Check holds the job's expectations against a result's counts.
func (j *Job) Check(r *tally.Result) []tally.Expectation {
	outcomes := make([]tally.Expectation, len(j.Expect))
	for i, e := range j.Expect {
		events, rejected := r.Events, r.Rejected
		if s := slices.IndexFunc(r.Streams, func(s tally.StreamResult) bool { return s.Name == e.Stream }); s >= 0 && e.Stream != "" {
			events, rejected = r.Streams[s].Events, r.Streams[s].Rejected
		}
		outcome := tally.Expectation{Want: e.String()}
		switch {
		case events == 0:
			outcome.Got = "no events"
		case len(r.SkippedLimits) > 0:
			outcome.Got = "unknown, with " + strings.Join(r.SkippedLimits, " and ") + " left out"
		case r.Profile() && r.Comparison == nil:
			outcome.Got = "unknown, with no limits given"
		default:
			outcome.Got = fmt.Sprintf("%s of %s (%s)", humanize.Comma(rejected), humanize.Comma(events), words.Share(rejected, events))
			outcome.Met = e.Met(events, rejected)
		}
		outcomes[i] = outcome
	}
	return outcomes
}

// Unmet returns a Failure that lists the expectations that failed, or nil.
func Unmet(results []*tally.Result) error {
	var lines []string
	for _, r := range results {
		for _, e := range r.Expectations {
			if e.Met {
				continue
			}
			line := fmt.Sprintf("expectation failed: wanted %s; got %s", e.Want, e.Got)
			if len(results) > 1 {
				line += " under " + r.Config
			}
			lines = append(lines, words.Printable(line))
		}
	}
	if lines == nil {
		return nil
	}
	return Failure(strings.Join(lines, "\n"))
}
