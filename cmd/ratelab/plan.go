package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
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
		Short: "Find the smallest limits that admit the traffic",
		Long: `Find the smallest limits that admit the traffic, add headroom, and prove them by a replay.

Each EventRateLimit type gets the least whole qps whose least burst is at most
qps x horizon. With a Kuadrant policy as the config, each of its rates is sized.
The exit status is 1 if the replay loses quiet events, or refuses none of a flood.`,
		Example: `  ratelab plan cluster --set nodes=500
  ratelab plan noisy-namespace --plot plan.svg --emit admission.yaml
  ratelab plan pod-churn --replicas 3 --ceiling 1500/s --emit - --as rke`,
	}
	f := bindPlan(c)
	r := newReplay(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := f.check(); err != nil {
			return err
		}
		f.Curves, r.options.Reads = r.draws(), job.PlanReads(f.Options)
		if err := r.open(args, job.Output{Flag: "--emit", Path: f.emit}); err != nil {
			return err
		}
		defer r.progress.clear()
		p, err := r.job.Plan(c.Context(), f.Options)
		if err != nil {
			return err
		}
		r.progress.clear()
		shown, err := f.write(r, p)
		if err != nil {
			return err
		}
		if err := r.deliver(delivery{
			output: report.Plan(p, shown), configs: []*config.Config{{Name: p.Proof.Config, Policy: p.Policy}},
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
	flags.StringSliceVar(&f.types, "types", nil, "the `types` to size (default Server, Namespace, and any that separate a flood)")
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
	}}, "ceiling", "the most that the control plane can store, such as 1500/s; it caps Server")
	flags.StringVar(&f.emit, "emit", "", "write the config to this `file`, unless it is one that ratelab did not write")
	flags.Var(&f.form, "as", "the config's form: "+strings.Join(config.Forms, ", "))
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
func (f *planFlags) write(r *replay, p *plan.Plan) (shown string, err error) {
	text, err := config.Emit(f.form, p.Policy)
	if err != nil || f.emit == "" {
		return string(text), err
	}
	// The file may have appeared while the plan was made.
	if err := f.checkEmit(); err != nil {
		return "", err
	}
	return "", r.writeFile(f.emit, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	})
}
