package main

import (
	"errors"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/load"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/summary"
	"github.com/ratelab/ratelab/sim/report/timeline"
)

type loadCommand struct {
	*replay
	target    targetFlags
	flags     load.Options
	decisions string
}

func newLoadCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "load [TRAFFIC...]",
		Short: "Send traffic to a real server, and compare what it does with the prediction",
		Long: `Send traffic to a real server, and compare what it does with the prediction.

The server is a kube-apiserver (--kubeconfig or --context; the current context is
never used unasked), or any HTTP endpoint (--url). In the URL, headers and body,
{{user}} is the sender's attribute of that name, and {{env.NAME}} a variable.

The traffic is a scenario or traces, or else a steady --rate for --duration.

It exits 1 when over 1% of requests were sent late or failed, an expectation
fails, or observed and predicted rejections differ. Given limits and no
expectations, it also exits 1 when the traffic reached none of the limits.`,
		Example: `  ratelab load --url http://localhost:8080/ --rate 20/s --duration 1s
  ratelab load traffic.yaml --context staging --config admission.yaml
  ratelab load traffic.yaml --url http://localhost:8080/ -H 'X-User: {{user}}' --decisions seen.csv
  ratelab load --cleanup --context staging`,
	}
	l := &loadCommand{flags: load.Options{Sending: live.Options{MaxInFlight: 1000}}}
	l.target.bind(c)
	flags := c.Flags()
	flags.Var(parsedFlag{"rate", l.setRate}, "rate",
		"in place of traffic, send evenly at this rate, such as 200/s, for --duration (default 10s)")
	flags.Var(&l.flags.Shard, "shard", "send only share I of N, counted from 0")
	flags.Var(parsedFlag{"time", l.setStart}, "start-at",
		"start at this time, such as 2030-01-01T12:00:00Z, or in Unix seconds")
	flags.Var(countFlag(&l.flags.Sending.MaxInFlight, 1_000_000), "max-in-flight",
		"the most requests that await an answer at once (default 1000)")
	flags.StringVar(&l.decisions, "decisions", "",
		"write each request and its answer to this CSV `file`, which is a trace")
	for _, flag := range []string{"rate", "shard", "start-at", "max-in-flight"} {
		completeWith(c, flag)
	}
	l.replay = newReplay(c).withPanels().withGates()
	cobra.CheckErr(flags.MarkHidden("replicas"))
	c.RunE = l.run
	return c
}

func (l *loadCommand) setRate(text string) (err error) {
	l.options.Source, err = load.Steady(text)
	return err
}

func (l *loadCommand) setStart(text string) (err error) {
	l.flags.Sending.StartAt, err = job.ParseTime(text)
	if err != nil {
		return errors.New("write a timestamp, such as 2030-01-01T12:00:00Z, or Unix seconds")
	}
	return nil
}

func (l *loadCommand) run(c *cobra.Command, args []string) error {
	cores := runtime.GOMAXPROCS(0)
	useEveryCore := func() { runtime.GOMAXPROCS(cores) }
	l.flags.Target, l.flags.Sending.OnBehind = l.target.Options, useEveryCore
	target, err := load.Open(l.flags)
	hasRate := l.options.Source != nil
	switch {
	case err != nil:
		return err
	case l.target.cleanup:
		return cleanUp(c, target.Server.Cluster)
	case len(args) == 0 && !hasRate:
		return errors.New("name the traffic to send: a scenario file, traces, or one of `ratelab scenarios`; " +
			"or give a steady rate, as in --rate 200/s --duration 10s")
	case len(args) > 0 && hasRate:
		return errors.New("--rate takes the place of a scenario or traces, so give one or the other\n" +
			"  fix: to send the same traffic faster or slower, use --scale")
	}
	if err := l.plan(target, args); err != nil {
		return err
	}
	if target.Server.Cluster == nil {
		l.guardSentKeys(target)
	}
	return l.target.use(c, target.Server, func() error {
		defer l.progress.clear()
		// Stay on one core for as long as that holds the schedule. A request passes through three
		// goroutines of net/http, and waking another core for them costs about a fifth of the CPU time.
		runtime.GOMAXPROCS(1)
		recording, err := target.Send(c.Context())
		useEveryCore()
		if err != nil {
			return err
		}
		return l.report(target, recording)
	})
}

func (l *loadCommand) plan(target *load.Load, args []string) error {
	l.options.Readable, l.options.Reads = true, func(attribute string) bool {
		// With no config to say which attributes matter, a scenario's decisions file keeps them all.
		keepsAll := l.decisions != "" && len(l.job.Configs) == 0 && l.job.Scenario.Trace == nil
		return keepsAll || target.Server.Reads(attribute)
	}
	decisions := output.File{Flag: "--decisions", Path: l.decisions}
	plot, page := output.File{Flag: "--plot", Path: l.plot}, output.File{Flag: "--html", Path: l.html}
	if err := job.CheckOutputs(target.Server.Inputs, decisions, plot, page); err != nil {
		return err
	}
	if err := l.open(args, decisions); err != nil {
		return err
	}
	if err := target.Plan(l.command.Context(), l.job); err != nil {
		return err
	}
	for _, line := range target.Describe() {
		l.command.PrintErrln(words.Printable(line))
	}
	return nil
}

// report writes the trace first, since a load cannot be repeated for free.
func (l *loadCommand) report(target *load.Load, recording *live.Recording) error {
	l.progress.clear()
	unwritten := l.writeFile(l.decisions, func(w io.Writer) error { return target.WriteTrace(w, recording) })
	o, err := target.Judge(l.command.Context(), recording, l.draws())
	if err == nil {
		err = l.deliver(delivery{
			output: summary.Load(l.job.Title(), target.Server.Address, o.Stats, o.Observed, o.Runs),
			runs:   o.Runs, configs: o.Configs,
			figure: func(options chart.Options) (chart.Figure, error) { return timeline.Run(o.Runs, options) },
		})
	}
	if err := errors.Join(unwritten, err); err != nil {
		return err
	}
	return o.Failure()
}
