package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/sim/explain"
)

// inventedFlags change or invent traffic, which would make the verdicts in a log meaningless.
var inventedFlags = []string{"limit", "seed", "duration", "replicas", "scale", "set", "noisy"}

func newExplainCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "explain TRACE...",
		Short: "Say who lost what in a log, to which limit, and because of whom",
		Long: `Say who lost what in a log, to which limit, and because of whom.

TRACE is an audit log, a gateway's log, or the decisions of a load. No config is
needed: the limits in force are found from the verdicts, each with its range.
For each incident, the report says who used up the allowance, who else lost what,
and what to change, with that change proved by a replay. It also names the senders
that look held back by their own client's throttle or spam filter.

--config gives a cluster's API Priority and Fairness objects, or the server's
admission file, whose other limits and plugins the advice and --emit then keep.`,
		Example: `  ratelab explain audit.log.gz --plot incident.png
  ratelab explain audit.log.gz --emit found.yaml
  ratelab explain audit.log.gz --config admission.yaml -o json`,
	}
	var emit string
	c.Flags().StringVar(&emit, "emit", "",
		"write the limits that were found to this `file`, unless it is one that ratelab did not write")
	r := newReplay(c)
	for _, name := range inventedFlags {
		cobra.CheckErr(c.Flags().MarkHidden(name))
	}
	c.Flags().Lookup("config").Usage = "the `file` of the limits in force; repeat it for each limiter"
	c.ValidArgsFunction = nil
	c.RunE = func(c *cobra.Command, args []string) error {
		if err := checkExplainArguments(c, args); err != nil {
			return err
		}
		explain.Prepare(&r.options)
		if err := r.check(args, output.File{Flag: "--emit", Path: emit}); err != nil {
			return err
		}
		if err := explain.CheckEmit(emit); err != nil {
			return err
		}
		defer r.progress.clear()
		e, err := explain.Explain(c.Context(), r.job)
		if err != nil {
			return err
		}
		e.Job.Configs = r.job.Configs // a page lists them all
		r.job = e.Job
		err = r.deliver(delivery{output: e.Output(), figure: e.Figure, configs: r.job.Configs})
		if err != nil || emit == "" {
			return err
		}
		return e.Emit(emit, c.OutOrStdout())
	}
	return c
}

func checkExplainArguments(c *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the log to explain, or - for standard input, as in `ratelab explain audit.log`")
	}
	for _, name := range inventedFlags {
		if c.Flags().Changed(name) {
			return errors.New("explain takes a log as it was recorded, so --" + name +
				" does not apply; `ratelab run` tries other traffic and limits")
		}
	}
	return nil
}
