package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim/plan"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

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
EKS, GKE and AKS do not offer EventRateLimit.

The exit status is 1 if the replay loses quiet events, if a ceiling rejects routine
work, or if the plan rejects none of a flood that is larger than routine work.`,
		Example: `  ratelab plan cluster --set nodes=500
  ratelab plan audit.log.gz --config admission.yaml --emit new-admission.yaml --as kubeadm
  ratelab plan noisy-namespace --plot plan.svg
  ratelab plan pod-churn --replicas 3 --ceiling 1500/s --emit - --as rke`,
	}
	o := bindPlan(c)
	r := newReplay(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		o.Curves, r.options.Planning = r.draws(), true
		if err := r.check(args, output.File{Flag: "--emit", Path: o.Emit}); err != nil {
			return err
		}
		if o.Serve != 0 && !c.Flags().Changed("headroom") {
			o.Headroom = 1
		}
		planner, err := plan.New(r.job, *o)
		if err != nil {
			return err
		}
		if err := r.load(); err != nil {
			return err
		}
		defer r.progress.clear()
		p, err := planner.Plan(c.Context())
		if err != nil {
			return err
		}
		r.progress.clear()
		result, err := p.Deliver(c.OutOrStdout())
		if err != nil {
			return err
		}
		if err := r.deliver(delivery{output: result, figure: p.Figure, configs: p.Configs()}); err != nil {
			return err
		}
		return p.Failure()
	}
	return c
}

func bindPlan(c *cobra.Command) *sizing.Options {
	o, flags := &sizing.Options{Headroom: sizing.DefaultHeadroom}, c.Flags()
	flags.StringSliceVar(&o.Types, "types", nil,
		"the `types` to size (default Namespace, the current config's types, and any that separate a flood)")
	flags.Var(positiveFlag(&o.Headroom), "headroom", fmt.Sprintf("multiply the least limits by this (default %d)",
		sizing.DefaultHeadroom))
	flags.Var(durationFlag(&o.Horizon), "horizon", fmt.Sprintf("a burst is at most this much of its qps (default %s)",
		sizing.DefaultHorizon))
	flags.Var(parsedFlag{"rate", func(text string) error {
		if !strings.Contains(text, "/") {
			text += "/s"
		}
		rate, err := scenarios.ParseRate(text)
		o.Ceiling, _ = rate.Float64()
		if err != nil || o.Ceiling == 0 {
			return errors.New("it must be a rate above 0, such as 1500/s")
		}
		return nil
	}}, "ceiling", "the most that the control plane can store, such as 1500/s; it sets the Server limit")
	flags.Var(serveFlag(&o.Serve), "serve",
		"size a Kuadrant policy to reject nothing from this share of users, such as 90%, with no headroom unless given")
	flags.StringVar(&o.Emit, "emit", "", "write the config to this `file`, unless it is one that ratelab did not write")
	flags.StringVar(&o.Form, "as", "", "the `form` of the config and its steps: "+strings.Join(plan.Forms, ", "))
	completeWith(c, "types", plan.Types...)
	completeWith(c, "as", plan.Forms...)
	for _, flag := range []string{"headroom", "horizon", "ceiling", "serve"} {
		completeWith(c, flag)
	}
	return o
}
