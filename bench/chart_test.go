package bench

import (
	"io"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/summary"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/run"
)

// BenchmarkPlot draws the default scenario in each format, with its own 300 bins and with the most that a timeline has.
func BenchmarkPlot(b *testing.B) {
	for _, duration := range []time.Duration{300 * time.Second, 2000 * time.Second} {
		j, err := job.Open(job.Options{Changes: job.Changes{Duration: duration}})
		if err != nil {
			b.Fatal(err)
		}
		if err := j.Load(b.Context()); err != nil {
			b.Fatal(err)
		}
		results, err := run.Run(b.Context(), j, run.Options{KeyDetail: true})
		if err != nil {
			b.Fatal(err)
		}
		for _, format := range []chart.Format{chart.PNG, chart.SVG, chart.PDF, "html"} {
			b.Run(duration.String()+"/"+string(format), func(b *testing.B) {
				for b.Loop() {
					figure, err := timeline.Run(results, chart.Options{})
					if err == nil && format == "html" {
						err = report.HTML(io.Discard, summary.Run("", results).Document, figure, results,
							report.Evidence{})
					} else if err == nil {
						err = figure.Write(io.Discard, format)
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
