package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/load"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
)

type loadCommand struct {
	*replay
	flags        load.Options
	decisions    string
	yes, cleanup bool
}

func newLoadCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "load TRAFFIC...",
		Short: "Send traffic to a real server, and hold the prediction against what it does",
		Long: `Send traffic to a real server, and hold the prediction against what it does.

The server is a kube-apiserver (--kubeconfig or --context; the current context is
never used unasked), or any HTTP endpoint (--url). In the URL, headers and body,
{{user}} is the sender's attribute of that name, and {{env.NAME}} a variable.

It exits 1 when the schedule was not held, over 1% of requests failed, an
expectation fails, or observed and predicted rejections differ. Given limits and
no expectations, it also exits 1 when the traffic reached none of the limits.`,
		Example: `  ratelab load traffic.yaml --context staging --config admission.yaml
  ratelab load traffic.yaml --url http://localhost:8080/ -H 'X-User: {{user}}' --decisions seen.csv
  ratelab load --cleanup --context staging`,
		Annotations: map[string]string{tidiesUp: "yes"},
	}
	l := &loadCommand{flags: load.Options{Sending: live.Options{MaxInFlight: 1000, Timeout: 30 * time.Second}}}
	o, flags := &l.flags, c.Flags()
	flags.StringVar(&o.Kubeconfig, "kubeconfig", "", "load the kube-apiserver of this `file`'s current context")
	flags.StringVar(&o.Context, "context", "", "load the kube-apiserver of the context with this `name`")
	flags.BoolVarP(&l.yes, "yes", "y", false, "load a kube-apiserver without asking first")
	flags.BoolVar(&l.cleanup, "cleanup", false, "send nothing, and remove what crashed loads left on the kube-apiserver")
	flags.StringVar(&o.URL, "url", "", "load this HTTP `address`; a 429 is a rejection")
	flags.StringVarP(&o.Method, "method", "X", "", "the HTTP `method` (default GET, or POST with a body)")
	flags.StringArrayVarP(&o.Headers, "header", "H", nil, "add a `header`, such as 'Authorization: Bearer {{env.API_KEY}}'")
	flags.StringVar(&o.Body, "body", "", "the request's `text`, or @FILE")
	flags.StringVar(&o.CACert, "cacert", "", "trust the authorities in this PEM `file`, in place of the system's")
	flags.BoolVar(&o.Insecure, "insecure", false, "do not verify the endpoint's certificate")
	flags.Var(&o.Shard, "shard", "send only share I of N, counted from 0")
	flags.Var(parsedFlag{"time", func(text string) (err error) {
		if o.Sending.StartAt, err = job.ParseTime(text); err != nil {
			return errors.New("write a timestamp, such as 2030-01-01T12:00:00Z, or Unix seconds")
		}
		return nil
	}}, "start-at", "start at this moment, such as 2030-01-01T12:00:00Z, or in Unix seconds")
	flags.Var(countFlag(&o.Sending.MaxInFlight, 1_000_000), "max-in-flight", "the most requests that await an answer at once (default 1000)")
	flags.Var(durationFlag(&o.Sending.Timeout), "timeout", "how long one request may take, to the end of its response (default 30s)")
	flags.StringVar(&l.decisions, "decisions", "", "write each request and its answer to this CSV `file`, which is a trace")
	completeWith(c, "method", "GET", "POST", "PUT")
	for _, flag := range []string{"context", "url", "header", "shard", "start-at", "max-in-flight", "timeout"} {
		completeWith(c, flag)
	}
	l.replay = newReplay(c).withPanels()
	cobra.CheckErr(flags.MarkHidden("replicas"))
	c.RunE = l.run
	return c
}

func (l *loadCommand) run(c *cobra.Command, args []string) (err error) {
	cores := runtime.GOMAXPROCS(0)
	useEveryCore := func() { runtime.GOMAXPROCS(cores) }
	l.flags.Sending.OnBehind = useEveryCore
	target, err := load.Open(l.flags)
	switch {
	case err != nil:
		return err
	case l.cleanup:
		return cleanUp(c, target.Cluster)
	case len(args) == 0:
		return errors.New("name the traffic to send: a scenario file, traces, or one of `ratelab scenarios`")
	}
	if err := l.plan(target, args); err != nil {
		return err
	}
	if err := l.approve(target); err != nil {
		return err
	}
	// A reader that has gone must fail a write, not end the process before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	defer func() {
		if l.progress.clear(); target.Sandbox != nil {
			c.PrintErrf("Removing the namespaces %s-N. If this is cut short, `ratelab load --cleanup` finishes it.\n", target.Sandbox.Name)
		}
		if left := target.Close(c.Context()); left != nil {
			complain(left) // now, since an interrupt would hide it
			err = cmp.Or(err, error(diag.Failure("")))
		}
	}()
	// Stay on one core for as long as that holds the schedule. A request passes through three
	// goroutines of net/http, and waking another core for them costs about a fifth of the CPU time.
	runtime.GOMAXPROCS(1)
	recording, err := target.Send(c.Context())
	useEveryCore()
	if err != nil {
		return err
	}
	return l.report(target, recording)
}

func (l *loadCommand) plan(target *load.Load, args []string) error {
	l.options.Readable, l.options.Reads = true, func(attribute string) bool {
		// With no config to say what matters, a scenario's trace must serve any.
		return target.Reads(attribute) || l.decisions != "" && len(l.job.Configs) == 0 && l.job.Scenario.Trace == nil
	}
	decisions := output.File{Flag: "--decisions", Path: l.decisions}
	if err := job.CheckOutputs(target.Inputs, decisions, output.File{Flag: "--plot", Path: l.plot}, output.File{Flag: "--html", Path: l.html}); err != nil {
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

// report writes the trace first, since a load cannot be had again.
func (l *loadCommand) report(target *load.Load, recording *live.Recording) error {
	l.progress.clear()
	unwritten := l.writeFile(l.decisions, func(w io.Writer) error { return target.WriteTrace(w, recording) })
	o, err := target.Judge(l.command.Context(), recording, l.draws())
	if err == nil {
		err = l.deliver(delivery{
			output: report.Load(l.job.Title(), target.Server, o.Stats, o.Observed, o.Runs), runs: o.Runs, configs: o.Configs,
			figure: func(options chart.Options) (chart.Figure, error) { return chart.Run(o.Runs, options) },
		})
	}
	if err = errors.Join(unwritten, err); err != nil {
		return err
	}
	return o.Failure()
}
