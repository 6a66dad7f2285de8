package bench

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/run"
)

// BenchmarkFairness times whole runs under Priority and Fairness, of a storm of lists that lasts an hour.
// The trace is that scenario's decisions, and is replayed three times, for the range.
func BenchmarkFairness(b *testing.B) {
	const scenario = "testdata/fairness.yaml"
	trace, err := os.Create(filepath.Join(b.TempDir(), "trace.csv"))
	if err != nil {
		b.Fatal(err)
	}
	defer trace.Close()
	runUnderFairness(b, scenario, run.Options{Decisions: trace})
	for _, input := range [][2]string{{"scenario", scenario}, {"trace", trace.Name()}} {
		b.Run(input[0], func(b *testing.B) {
			requests := 0
			for b.Loop() {
				requests = runUnderFairness(b, input[1], run.Options{})
			}
			reportPerEvent(b, requests)
		})
	}
}

func runUnderFairness(b *testing.B, traffic string, options run.Options) (requests int) {
	j, err := job.Open(job.Options{Traffic: []string{traffic}, Configs: []string{"apf-defaults"}})
	if err == nil {
		err = j.Load(b.Context())
	}
	if err != nil {
		b.Fatal(err)
	}
	results, err := run.Run(b.Context(), j, options)
	if err != nil {
		b.Fatal(err)
	}
	return int(results[0].Events)
}
