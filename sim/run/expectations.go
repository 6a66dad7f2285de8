package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/tally"
)

// noteSkipped says in a result that the scenario's expectations were not checked, if that is so.
func noteSkipped(j *job.Job, r *tally.Result, why string) {
	if len(j.Expect) > 0 || len(j.Scenario.Expect) == 0 {
		return
	}
	for _, e := range j.Scenario.Expect {
		r.SkippedExpectations = append(r.SkippedExpectations, e.String())
	}
	r.Findings = slices.Insert(r.Findings, 0, limiter.Finding{Rule: tally.SkippedRule, Message: j.SkipMessage(why)})
}

// Check holds the job's expectations against a result's counts.
func Check(j *job.Job, r *tally.Result) []tally.Expectation {
	all := slices.Concat(j.Expect, j.Options.Gates)
	outcomes := make([]tally.Expectation, len(all))
	for i, e := range all {
		events, rejected := countsFor(e, r)
		outcome := tally.Expectation{Want: e.String()}
		switch {
		case events == 0:
			outcome.Got = "no events"
		case len(r.SkippedLimits) > 0:
			outcome.Got = "unknown, with " + strings.Join(r.SkippedLimits, " and ") + " left out"
		case sim.NotLogged(r.Findings) != "":
			outcome.Got = "unknown, since the provider does not log every event"
		case slices.ContainsFunc(r.Findings, func(f limiter.Finding) bool { return f.VoidsChecks }):
			outcome.Got = "unknown, since this traffic cannot test the config"
		case r.Profile() && r.Comparison == nil:
			outcome.Got = "unknown, with no limits given"
		default:
			outcome.Got = fmt.Sprintf("%s of %s (%s)",
				humanize.Comma(rejected), humanize.Comma(events), words.Share(rejected, events))
			outcome.Met = e.Met(events, rejected)
		}
		outcomes[i] = outcome
	}
	return outcomes
}

// countsFor returns the events that an expectation is about, and how many of them count against it.
func countsFor(e scenarios.Expectation, r *tally.Result) (events, rejected int64) {
	switch {
	case e.Lost:
		return r.Lost(e.Stream)
	case e.Quiet:
		return r.Events - r.Noisy, r.Collateral
	}
	for _, s := range r.Streams {
		if e.Stream != "" && s.Name == e.Stream {
			return s.Events, s.Rejected
		}
	}
	return r.Events, r.Rejected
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
	return diag.Failure(strings.Join(lines, "\n"))
}
