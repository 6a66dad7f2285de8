package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/grid"
	"github.com/ratelab/ratelab/sim/sweep"
)

func newSweepCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "sweep [TRAFFIC...] --vary NAME=VALUES",
		Short: "Replay traffic over a grid of values, and show where rejections begin",
		Long: `Replay traffic over a grid of values, and show where rejections begin.

A variable is a limit's qps, burst or cacheSize (Server.qps), a Kuadrant limit
(free.limit), a priority level's shares, queues, handSize or queueLengthLimit
(workload-low.shares), seats, scale, replicas, seed, or one of the scenario's
params. Its values are a list, or a range FROM:TO:STEP that includes its end.
Every point equals the single run with those values.`,
		Example: `  ratelab sweep cronjobs --vary Namespace.burst=40:80:10
  ratelab sweep pod-churn --vary scale=0.1:1:0.1 --plot scale.svg
  ratelab sweep noisy-namespace --vary Server.qps=250:1250:250 --vary Namespace.qps=5,10,50 -o csv`,
	}
	var varied []string
	c.Flags().StringArrayVar(&varied, "vary", nil,
		"a `variable` and its values, as Server.qps=1000:8000:1000 or scale=1,2,5; repeat for a grid")
	cobra.CheckErr(c.RegisterFlagCompletionFunc("vary", completeVariables))
	r := newReplay(c)
	c.RunE = func(c *cobra.Command, args []string) error {
		axes, err := sweep.ParseAxes(varied)
		switch {
		case err != nil:
			return err
		case len(axes) == 0:
			return errors.New("a sweep needs --vary, such as --vary scale=1,2,5 or --vary Server.qps=1000:8000:1000")
		case r.plot != "":
			if err := grid.CheckDrawable(axes); err != nil {
				return err
			}
		}
		if err := r.open(args); err != nil {
			return err
		}
		defer r.progress.clear()
		s, err := sweep.Job(c.Context(), r.job, axes)
		if err != nil {
			return err
		}
		example, err := s.ExampleConfig(r.job.Configs[0])
		if err != nil {
			return err
		}
		return r.deliver(delivery{
			output: grid.Report(r.job.Title(), s), configs: []*config.Config{example},
			figure: func(o chart.Options) (chart.Figure, error) { return grid.Figure(s, o), nil },
		})
	}
	return c
}

func completeVariables(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	names := append([]string{sweep.Scale, sweep.Replicas, sweep.Seed}, job.ParamNames(args)...)
	names = append(names, config.AnyKind().Variables...)
	return suffixed(names, "="), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
