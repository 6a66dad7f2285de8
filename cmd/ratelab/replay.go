package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/scenarios"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/ratelab/ratelab/internal/output"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/tally"
)

// A replay is what the verbs that take traffic share: their flags, the job
// that those describe, and the delivery of results.
type replay struct {
	command *cobra.Command
	options job.Options

	format     report.Format
	plot, html string
	chart      chart.Options

	job      *job.Job
	results  io.Writer // stdout, unless a file takes it
	progress *progress
}

// newReplay adds the shared flags to a verb, after its own.
func newReplay(c *cobra.Command) *replay {
	r := &replay{command: c}
	bindTraffic(c, &r.options)
	bindFormat(c, &r.format)
	flags := c.Flags()
	flags.StringVar(&r.plot, "plot", "", "draw a plot to this `file`: .png, .svg or .pdf")
	flags.StringVar(&r.html, "html", "", "write a self-contained report to this `file`")
	flags.StringVar(&r.chart.Title, "title", "", "the plot's `title`, in place of its finding")
	flags.Var(&r.chart.Size, "size", "the plot's size in pixels, such as 900x600")
	completeWith(c, "title")
	completeWith(c, "size", "900x600", "1200x800")
	cobra.CheckErr(c.MarkFlagFilename("plot", "png", "svg", "pdf"))
	cobra.CheckErr(c.MarkFlagFilename("html", "html"))
	return r
}

// withPanels adds --panels, for a verb that draws runs over time.
func (r *replay) withPanels() *replay {
	r.command.Flags().StringSliceVar(&r.chart.Panels, "panels", nil,
		"draw only these `panels`: "+strings.Join(timeline.Panels, ", "))
	completeWith(r.command, "panels", timeline.Panels...)
	return r
}

// withGates adds --max-collateral, for a verb that checks expectations.
func (r *replay) withGates() *replay {
	r.command.Flags().Var(parsedFlag{"count|share", func(text string) error {
		gate, err := scenarios.MaxCollateral(text)
		r.options.Gates = append(r.options.Gates, gate)
		return err
	}}, "max-collateral", "exit 1 if more events than this, such as 0 or 0.1%, "+
		"are rejected outside the --noisy traffic")
	completeWith(r.command, "max-collateral", "0", "0.1%")
	return r
}

func bindFormat(c *cobra.Command, format *report.Format) {
	c.Flags().VarP(format, "output", "o", strings.Join(report.Formats, ", "))
	completeWith(c, "output", report.Formats...)
}

// draws reports whether a figure is wanted.
func (r *replay) draws() bool { return r.plot != "" || r.html != "" }

// open checks the arguments and every output, the verb's own among them, and then loads the traffic.
func (r *replay) open(args []string, own ...output.File) error {
	if err := r.check(args, own...); err != nil {
		return err
	}
	return r.load()
}

// load reads the traffic, which may take a while.
func (r *replay) load() error {
	defer r.progress.clear()
	return r.job.Load(r.command.Context())
}

// check is the quick part of open.
func (r *replay) check(args []string, own ...output.File) (err error) {
	c := r.command
	if _, err := r.plotFormat(); err != nil {
		return err
	}
	if err := timeline.CheckPanels(r.chart.Panels); err != nil {
		return fmt.Errorf("--panels: %w", err)
	}
	r.progress = newProgress(c.ErrOrStderr())
	r.options.Traffic, r.options.Stdin, r.options.Progress = args, c.InOrStdin(), r.progress.show
	r.options.HashInputs = r.html != ""
	r.job, err = job.Open(r.options)
	if err != nil {
		return err
	}
	outputs := slices.Concat(own, []output.File{{Flag: "--plot", Path: r.plot}, {Flag: "--html", Path: r.html}})
	if err := r.job.CheckOutputs(outputs...); err != nil {
		return err
	}
	r.results = c.OutOrStdout()
	if slices.ContainsFunc(outputs, func(o output.File) bool { return output.WritesStdout(o.Path) }) {
		r.results = c.ErrOrStderr()
	}
	for _, warning := range r.job.Warnings() {
		c.PrintErrln(warning)
	}
	return nil
}

func (r *replay) plotFormat() (chart.Format, error) {
	if r.plot == "" || r.plot == job.Stdio {
		return chart.SVG, nil
	}
	return chart.FormatOf(r.plot)
}

// writeFile writes an output that open has checked, if its flag was given.
func (r *replay) writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	return output.Write(path, r.command.OutOrStdout(), write)
}

// A delivery is a verb's result.
type delivery struct {
	output  report.Output
	figure  func(chart.Options) (chart.Figure, error) // called only if a figure is wanted
	runs    []*tally.Result                           // those whose timelines the figure draws
	configs []*config.Config                          // the limits that the result rests on
}

// deliver writes the plot, the page and the results.
func (r *replay) deliver(d delivery) (err error) {
	r.progress.clear()
	var figure chart.Figure
	if r.draws() {
		figure, err = d.figure(r.chart)
		if err != nil {
			return err
		}
	}
	format, _ := r.plotFormat() // open has checked it
	if err := r.writeFile(r.plot, func(w io.Writer) error { return figure.Write(w, format) }); err != nil {
		return err
	}
	if err := r.writeFile(r.html, func(w io.Writer) error { return r.writePage(w, d, figure) }); err != nil {
		return err
	}
	return d.output.Write(r.results, r.format)
}

func (r *replay) writePage(w io.Writer, d delivery, figure chart.Figure) error {
	evidence, err := report.NewEvidence(r.job, d.configs)
	if err != nil {
		return err
	}
	evidence.Version, evidence.Command = currentVersion(),
		"ratelab "+shellescape.QuoteCommand(withoutSecrets(os.Args[1:]))
	return report.HTML(w, d.output.Document, figure, d.runs, evidence)
}
