// Package run replays a job under each of its configs.
package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/trace/decisions"
)

// Options ask for more than the counts.
type Options struct {
	Decisions io.Writer // gets a row for each event
	KeyDetail bool      // for a plot

	WhySkipped string                      // the expectations, if it is not that flags changed a built-in
	KeyedBy    func(attribute string) bool // more attributes to count observed rejections by; may be nil
}

// Run replays the loaded traffic under each config, or profiles it if there is none.
func Run(ctx context.Context, j *job.Job, o Options) ([]*tally.Result, error) {
	t := j.Traffic
	candidates, err := bindConfigs(j, o.KeyedBy)
	if err != nil {
		return nil, err
	}
	for i := range candidates {
		candidates[i].WantsKeyDetail = o.KeyDetail
	}
	sinks := []sim.Sink{func(b *sim.Batch) error {
		j.Progress("replaying", int64(max(0, b.Events[len(b.Events)-1].At-t.Start)), int64(t.End-t.Start))
		return nil
	}}
	var writer *decisions.Writer
	if o.Decisions != nil {
		if t.Clients.React() && len(candidates) > 1 {
			return nil, errors.New("--decisions cannot hold several configs here: " +
				"retries and workers send different requests under each\n  fix: run one --config at a time")
		}
		writer = decisions.NewWriter(o.Decisions, t, verdictColumns(j, candidates), j.UnsetAttributes()...)
		sinks = append(sinks, writer.Write)
	}
	changes := newChangeCounters(j, candidates)
	sameEvents := !t.Clients.React()
	for _, c := range changes {
		if sameEvents {
			sinks = append(sinks, c.sink())
		}
	}
	results, err := tally.Run(ctx, t, j.Faults, candidates, sinks...)
	if err == nil && writer != nil {
		err = writer.Close()
	}
	for i := 0; i < len(changes) && err == nil; i++ {
		r := results[changes[i].config]
		r.Findings = slices.Insert(r.Findings, 0, changes[i].finding(j, sameEvents))
	}
	for i := 0; i < len(results) && err == nil; i++ {
		results[i].Baseline = j.Baseline != nil && j.Configs[i] == j.Baseline
		noteSkipped(j, results[i], cmp.Or(o.WhySkipped, j.BuiltinChanged("flags have changed it")))
		if !results[i].Baseline {
			results[i].Expectations = Check(j, results[i])
		}
		if o.KeyDetail {
			err = tally.AddKeyDetail(ctx, t, candidates[i], results[i])
		}
	}
	if err != nil {
		return nil, err
	}
	tally.CompareWithBaseline(t.Senders, results)
	return results, nil
}

func bindConfigs(j *job.Job, keyedBy func(string) bool) ([]tally.Candidate, error) {
	if len(j.Configs) == 0 {
		senders, kind := j.Traffic.Senders, config.AnyKind()
		limits := kind.Views(senders)
		for _, attribute := range senders.Attributes() {
			viewed := func(l limiter.Limit) bool { return strings.EqualFold(l.Name, attribute) }
			if keyedBy != nil && keyedBy(attribute) && !slices.ContainsFunc(limits, viewed) {
				limits = append(limits, limiter.View(attribute, senders.KeysBy(attribute)))
			}
		}
		return []tally.Candidate{{Binding: tally.AsObserved(j.Traffic, kind, limits)}}, nil
	}
	candidates := make([]tally.Candidate, len(j.Configs))
	for i, c := range j.Configs {
		var err error
		candidates[i], err = tally.Bind(j.Traffic, c.Name, c.Policy)
		if err != nil {
			return nil, err
		}
		candidates[i].BySender = j.Baseline != nil
	}
	return candidates, nil
}

func verdictColumns(j *job.Job, candidates []tally.Candidate) []decisions.Verdicts {
	columns := make([]decisions.Verdicts, len(candidates))
	for i, c := range candidates {
		columns[i].Config, columns[i].LimitsExempt = c.Name, !c.Binding.Kind.HasExemption()
		columns[i].Labels, columns[i].Waits = c.Binding.Labels, c.Binding.Stepper != nil
		columns[i].Details = decisions.NewDetails(j.Traffic, j.Faults, c.Binding)
		for _, l := range c.Binding.Limits {
			columns[i].Limits = append(columns[i].Limits, l.Name)
		}
	}
	return columns
}
