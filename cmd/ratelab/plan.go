package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/plan"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
)

type planFlags struct {
	plan.Options
	types []string
	emit  string
	form  config.Form
}

func newPlanCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "plan [TRAFFIC...]",
		Short: "Size limits for the traffic, and say how to roll them out",
		Long: `Size limits for the traffic, prove them by a replay, and say how to roll them out.

Each EventRateLimit type gets the least whole qps whose least burst is at most
qps x horizon, and then headroom. Every type in the current config is sized.
There is no Server limit unless --ceiling is given or the current config has one.
Routine work is always admitted: a rollout of 300 pods, a controller restart, a
lost node and CronJobs. For the exact minimum for the given traffic alone, pass
--types with --headroom 1. With a Kuadrant policy as the config, its rates are sized.

If the API server has an admission file, pass it as --config, even if it has no
limits yet. --emit then writes a copy in which only the limits differ.
` + installer.NotOffered + `

The exit status is 1 if the replay loses quiet events or rejects none of a flood,
or if a ceiling rejects quiet or routine work.`,
		Example: `  ratelab plan cluster --set nodes=500
  ratelab plan audit.log --config admission.yaml --emit new-admission.yaml --as kubeadm
  ratelab plan noisy-namespace --plot plan.svg
  ratelab plan pod-churn --replicas 3 --ceiling 1500/s --emit - --as rke`,
	}
	f := bindPlan(c)
	r := newReplay(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := f.check(); err != nil {
			return err
		}
		f.Curves, r.options.Reads = r.draws(), job.PlanReads(f.Options)
		r.options.Planning, r.options.Traffic = true, args
		if err := job.CheckForm(r.options, f.form); err != nil {
			return err
		}
		if err := r.open(args, job.Output{Flag: "--emit", Path: f.emit}); err != nil {
			return err
		}
		emitter, err := r.job.Emitter(f.form)
		if err != nil {
			return err
		}
		defer r.progress.clear()
		p, err := r.job.Plan(c.Context(), f.Options)
		if err != nil {
			return err
		}
		r.progress.clear()
		shown, err := f.write(c, emitter, p)
		if err != nil {
			return err
		}
		output := report.WithRollout(report.Plan(p, shown), emitter.Rollout(f.emit), shown)
		if err := r.deliver(delivery{
			output: output, configs: []*config.Config{{Name: p.Proof.Config, Policy: p.Policy}},
			figure: func(o chart.Options) (chart.Figure, error) { return report.PlanFigure(p, o), nil },
		}); err != nil {
			return err
		}
		return job.Unsound(p)
	}
	return c
}

func bindPlan(c *cobra.Command) *planFlags {
	f, flags := &planFlags{}, c.Flags()
	f.Headroom = plan.DefaultHeadroom
	flags.StringSliceVar(&f.types, "types", nil,
		"the `types` to size (default Namespace, the current config's types, and any that separate a flood)")
	flags.Var(positiveFlag(&f.Headroom), "headroom", fmt.Sprintf("multiply the least limits by this (default %d)", plan.DefaultHeadroom))
	flags.Var(durationFlag(&f.Horizon), "horizon", fmt.Sprintf("a burst is at most this much of its qps (default %s)", plan.DefaultHorizon))
	flags.Var(parsedFlag{"rate", func(text string) error {
		if !strings.Contains(text, "/") {
			text += "/s"
		}
		rate, err := scenarios.ParseRate(text)
		if f.Ceiling, _ = rate.Float64(); err != nil || f.Ceiling == 0 {
			return errors.New("it must be a rate above 0, such as 1500/s")
		}
		return nil
	}}, "ceiling", "the most that the control plane can store, such as 1500/s; it sets the Server limit")
	flags.StringVar(&f.emit, "emit", "", "write the config to this `file`, unless it is one that ratelab did not write")
	flags.Var(&f.form, "as", "the form of the config and its steps: "+strings.Join(config.Forms, ", "))
	completeWith(c, "types", suffixed(eventlimit.Types, "")...)
	completeWith(c, "as", config.Forms...)
	for _, flag := range []string{"headroom", "horizon", "ceiling"} {
		completeWith(c, flag)
	}
	return f
}

func (f *planFlags) check() (err error) {
	if f.Types, err = plan.ParseTypes(f.types); err != nil {
		return err
	}
	if err := f.Validate(); err != nil {
		return err
	}
	return f.checkEmit()
}

func (f *planFlags) checkEmit() error {
	if f.emit == "" || job.WritesStdout(f.emit) {
		return nil
	}
	return config.CheckReplaceable(f.emit)
}

// write emits the config, or else returns it for the report to show.
func (f *planFlags) write(c *cobra.Command, emitter *job.Emitter, p *plan.Plan) (shown string, err error) {
	if f.emit == "" {
		return emitter.Preview(p.Policy)
	}
	// The file may have appeared while the plan was made.
	if err := f.checkEmit(); err != nil {
		return "", err
	}
	return "", emitter.Write(f.emit, c.OutOrStdout(), p.Policy)
}
