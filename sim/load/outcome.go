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

// Judge replays a recording as any trace is replayed, and checks the
// expectations on the server's own verdicts.
func (l *Load) Judge(ctx context.Context, recording *live.Recording, focus bool) (*Outcome, error) {
	t, figures := *recording.Traffic, recording.Stats()
	j := *l.job
	j.Traffic, j.Faults = &t, limiter.Faults{}
	var whySkipped string
	if l.options.Shard.Partial() {
		j.Configs, j.Expect, whySkipped = nil, nil, "one shard sees only a part of the traffic."
	} else if j.Builtin && len(l.Caveats) > 0 {
		j.Expect, whySkipped = nil, j.BuiltinChanged("a load cannot stage all of it")
	}
	o := &Outcome{Stats: figures, warnings: recording.Warnings(figures)}
	o.Configs = o.predictable(&j)
	t.Findings = slices.Concat(o.warnings, l.Caveats, t.Findings)
	if figures.Ended < figures.Planned {
		t.Findings = slices.Insert(t.Findings, 0, limiter.Finding{Rule: "interrupted", Message: fmt.Sprintf(
			"The load was interrupted after %s of %s.", words.Decimal(float64(figures.Ended), 0), words.Count(figures.Planned, "request"))})
	}

	ctx = context.WithoutCancel(ctx) // an interrupted load is still reported
	j.Configs = nil
	var err error
	observing := run.Options{KeyDetail: focus && len(o.Configs) == 0, WhySkipped: whySkipped, KeyedBy: l.Reads}
	if o.Runs, err = run.Run(ctx, &j, observing); err != nil {
		return nil, err
	}
	if o.Observed, j.Configs = o.Runs[0], o.Configs; len(j.Configs) > 0 {
		if o.Runs, err = run.Run(ctx, &j, run.Options{KeyDetail: focus, WhySkipped: whySkipped}); err != nil {
			return nil, err
		}
	}
	o.Observed.Requests = l.Cluster == nil
	for _, r := range o.Runs {
		r.Requests = o.Observed.Requests
		observed := *o.Observed
		observed.SkippedLimits = r.SkippedLimits // the load did not try those limits either
		r.Expectations = run.Check(&j, &observed)
	}
	return o, nil
}

// predictable leaves out, with a doubt, each config that the recording cannot answer for.
func (o *Outcome) predictable(j *job.Job) []*config.Config {
	return slices.DeleteFunc(slices.Clone(j.Configs), func(c *config.Config) bool {
		if j.Traffic.HasTokens {
			return false
		}
		_, err := tally.Bind(j.Traffic, c.Name, c.Policy)
		if err != nil {
			o.warnings = append(o.warnings, limiter.Finding{Rule: "no-usage-reported", Message: fmt.Sprintf(
				"Nothing is predicted for %s: it counts tokens, and no response reported usage.total_tokens. "+
					`A streamed request must ask for it, with "stream_options": {"include_usage": true}.`, c.Name)})
		}
		return err != nil
	})
}

// Failure gives every reason for which the load fails its checks, or nil.
func (o *Outcome) Failure() error {
	var reasons []error
	for _, doubt := range o.warnings {
		reasons = append(reasons, diag.Failure(words.Printable(doubt.Message)))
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
	return r.Comparison.Result == compare.Differs || r.Comparison.Result == compare.Inconclusive && len(r.Expectations) == 0
}

// WriteTrace writes a row for each event, with the server's answer.
func (l *Load) WriteTrace(w io.Writer, recording *live.Recording) error {
	t := recording.Traffic
	writer := decisions.NewAnswerWriter(w, t, l.job.UnsetAttributes()...)
	for i := range recording.Records {
		r := &recording.Records[i]
		if err := writer.Write(decisions.Answer{Event: r.Event, Planned: r.Planned, RejectedBy: t.RejectedBy[r.RejectedBy], Cause: recording.Cause(r)}); err != nil {
			return err
		}
	}
	return writer.Close()
}
