package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/summary"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/run"
	"github.com/ratelab/ratelab/sim/tally"
)

func newRunCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "run [TRAFFIC...]",
		Short: "Replay traffic through limits, and show what they reject",
		Long: `Replay traffic through limits, and show what they reject.

TRAFFIC is a built-in scenario's name, a scenario file, or trace files and
folders: audit logs, kubectl dumps of events, CSV or JSON Lines, gzipped or not.
With none, the default scenario runs. With no limits, the traffic is profiled.`,
		Example: `  ratelab run --plot rejections.png
  ratelab run pod-churn --limit Namespace=200/1000 -o json
  ratelab run noisy-namespace --limit Server=2000/5000 --max-collateral 0
  ratelab run list-storm-cured --baseline apf-defaults
  ratelab run cronjobs --decisions decisions.csv
  ratelab run decisions.csv --limit Namespace=20/100`,
	}
	var decisions string
	c.Flags().StringVar(&decisions, "decisions", "",
		"write each event and its verdict to this CSV `file`, which is itself a trace")
	r := newReplay(c).withPanels().withGates()
	c.Flags().StringVar(&r.options.Baseline, "baseline", "",
		"a config `file` to show beside the others, with who gains and loses; it never fails a check")
	c.RunE = func(c *cobra.Command, args []string) error {
		r.options.Readable = decisions != ""
		if err := r.open(args, output.File{Flag: "--decisions", Path: decisions}); err != nil {
			return err
		}
		defer r.progress.clear()
		var results []*tally.Result
		replayTo := func(w io.Writer) (err error) {
			results, err = run.Run(c.Context(), r.job, run.Options{Decisions: w, KeyDetail: r.draws()})
			return err
		}
		err := r.writeFile(decisions, replayTo)
		if decisions == "" {
			err = replayTo(nil)
		}
		if err != nil {
			return err
		}
		if err := r.deliver(delivery{
			output: summary.Run(r.job.Title(), results), runs: results, configs: r.job.Configs,
			figure: func(o chart.Options) (chart.Figure, error) { return timeline.Run(results, o) },
		}); err != nil {
			return err
		}
		return run.Unmet(results)
	}
	return c
}
