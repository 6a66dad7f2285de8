package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/compare"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/run"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/trace/decisions"
)

// An Outcome is what a real server did, beside what was predicted.
type Outcome struct {
	Observed *tally.Result
	Runs     []*tally.Result // a prediction for each config, or else Observed
	Configs  []*config.Config
	Stats    live.Stats

	warnings []limiter.Finding
}

// Judge replays a recording as any trace is replayed, and checks the expectations
// on the server's own verdicts. keyDetail adds what a plot needs.
func (l *Load) Judge(ctx context.Context, recording *live.Recording, keyDetail bool) (*Outcome, error) {
	traffic, stats := *recording.Traffic, recording.Stats()
	j := *l.job
	j.Traffic, j.Faults = &traffic, limiter.Faults{}
	var whySkipped string
	if l.options.Shard.Partial() {
		j.Configs, j.Expect, whySkipped = nil, nil, "one shard sees only a part of the traffic."
	} else if j.Builtin && len(l.Caveats) > 0 {
		j.Expect, whySkipped = nil, j.BuiltinChanged("a load cannot stage all of it")
	}
	o := &Outcome{Stats: stats, warnings: recording.Warnings(stats)}
	o.Configs = o.predictable(&j, l.usageFields())
	traffic.Findings = slices.Concat(interruption(stats), o.warnings, l.Caveats, l.usageFindings(), traffic.Findings)

	ctx = context.WithoutCancel(ctx) // an interrupted load is still reported
	j.Configs = nil
	var err error
	o.Runs, err = run.Run(ctx, &j, run.Options{
		KeyDetail: keyDetail && len(o.Configs) == 0, WhySkipped: whySkipped, KeyedBy: l.Server.Reads,
	})
	if err != nil {
		return nil, err
	}
	o.Observed, j.Configs = o.Runs[0], o.Configs
	if len(j.Configs) > 0 {
		o.Runs, err = run.Run(ctx, &j, run.Options{KeyDetail: keyDetail, WhySkipped: whySkipped})
		if err != nil {
			return nil, err
		}
	}
	if !l.options.Shard.Partial() {
		if err := tally.AddClientsOfLoad(ctx, l.job.Traffic, o.Observed, o.Runs); err != nil {
			return nil, err
		}
	}
	o.Observed.Requests = l.Server.Cluster == nil
	for _, r := range o.Runs {
		r.Requests = o.Observed.Requests
		observed := *o.Observed
		observed.SkippedLimits = r.SkippedLimits // the load did not try those limits either
		r.Expectations = run.Check(&j, &observed)
	}
	return o, nil
}

// interruption says how far a load had come, if it was cut short.
func interruption(stats live.Stats) []limiter.Finding {
	if stats.Ended == stats.Planned {
		return nil
	}
	return []limiter.Finding{limiter.Findingf("interrupted", "The load was interrupted after %s of %s.",
		words.Decimal(float64(stats.Ended), 0), words.Count(stats.Planned, "request"))}
}

// predictable leaves out, with a warning, each config that needs token counts which the recording lacks.
func (o *Outcome) predictable(j *job.Job, usageFields string) []*config.Config {
	return slices.DeleteFunc(slices.Clone(j.Configs), func(c *config.Config) bool {
		if j.Traffic.HasTokens {
			return false
		}
		_, err := tally.Bind(j.Traffic, c.Name, c.Policy)
		if err != nil {
			o.warnings = append(o.warnings, limiter.Finding{Rule: "no-usage-reported", Message: fmt.Sprintf(
				"Nothing is predicted for %s: it counts tokens, and no response reported %s. "+
					`A streamed request must ask for it, with "stream_options": {"include_usage": true}.`,
				c.Name, usageFields)})
		}
		return err != nil
	})
}

// Failure gives every reason for which the load fails its checks, or nil.
func (o *Outcome) Failure() error {
	var reasons []error
	for _, warning := range o.warnings {
		reasons = append(reasons, diag.Failure(words.Printable(warning.Message)))
	}
	for _, r := range o.Runs {
		if failsComparison(r) {
			reasons = append(reasons, diag.Failure(words.Printable(r.Config+": "+r.Comparison.Conclusion())))
		}
	}
	// The observed verdicts are the same under every config.
	for _, r := range o.Runs {
		if unmet := run.Unmet([]*tally.Result{r}); unmet != nil {
			return errors.Join(append(reasons, unmet)...)
		}
	}
	return errors.Join(reasons...)
}

// failsComparison lets an inconclusive comparison pass only where expectations check something in its place.
func failsComparison(r *tally.Result) bool {
	result := r.Comparison.Result
	return result == compare.Differs || result == compare.Inconclusive && len(r.Expectations) == 0
}

// WriteTrace writes a row for each event, with the server's answer.
func (l *Load) WriteTrace(w io.Writer, recording *live.Recording) error {
	t := recording.Traffic
	writer := decisions.NewAnswerWriter(w, t, l.job.UnsetAttributes()...)
	for i := range recording.Records {
		r := &recording.Records[i]
		answer := decisions.Answer{
			Event: r.Event, Planned: r.Planned, RejectedBy: t.RejectedBy[r.RejectedBy], Cause: recording.Cause(r),
		}
		if err := writer.Write(answer); err != nil {
			return err
		}
	}
	return writer.Close()
}
