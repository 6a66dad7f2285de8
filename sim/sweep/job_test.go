package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/sim/job"
	"github.com/ratelab/ratelab/sim/run"
	"github.com/ratelab/ratelab/sim/tally"
)

const sweptScenario = `apiVersion: ratelab/v1
kind: Scenario
duration: 20s
params: {rate: 40, burst: 10}
config: {limits: [{type: Server, qps: 30, burst: "${burst}"}, {type: Namespace, qps: 5, burst: 5}]}
servers: {balance: random}
faults: [{restart: 0, at: 5s}, {unenforced: 1s, every: 4s}]
streams:
- {name: tenants, rate: "${rate}/s", senders: 9, attributes: {namespace: "n{i}"}}
- {name: flood, noisy: true, rate: 50/s, attributes: {namespace: ci}}
expect: [{stream: tenants, maxRejected: 20%}]
`

func loadedForSweep(t *testing.T, o job.Options) *job.Job {
	t.Helper()
	j, err := job.Open(o)
	if err == nil {
		err = j.Load(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestSweepPointsEqualFreshRuns(t *testing.T) {
	trace := "time,namespace,user\n"
	for i := range 600 {
		trace += fmt.Sprintf("%v,n%d,u%d\n", float64(i*i)/20_000, i%3, i%7)
	}
	for name, c := range map[string]struct{ text, from, vary string }{
		"swept.yaml": {sweptScenario, "", "scale=0.5,2 replicas=1,3 seed=0,7 rate=10,40 burst=5,50 Namespace.qps=2,9"},
		"swept.csv":  {trace, "2s", "Namespace.qps=2,9 scale=0.5,1,3 replicas=1,2"},
	} {
		file := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(file, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		axes, _ := ParseAxes(strings.Fields(c.vary))
		o := job.Options{Traffic: []string{file}, Limits: []string{"Namespace=5/5"}, From: c.from}
		s, err := Job(t.Context(), loadedForSweep(t, o), axes)
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range s.Points {
			v := p.Values
			o.Limits, o.Changes = []string{fmt.Sprintf("Namespace=%v/5", v["Namespace.qps"])}, job.Changes{
				Scale: v["scale"], Replicas: int(v["replicas"]),
			}
			if _, ofScenario := v["seed"]; ofScenario {
				o.Seed, o.Params = new(int64(v["seed"])), map[string]float64{"rate": v["rate"], "burst": v["burst"]}
			}
			runs, err := run.Run(t.Context(), loadedForSweep(t, o), run.Options{})
			if err != nil {
				t.Fatal(err)
			}
			r := runs[0]
			met := !slices.ContainsFunc(r.Expectations, func(e tally.Expectation) bool { return !e.Met })
			if got, want := fmt.Sprint(p.Events, p.Rejected, p.Collateral, p.Met == nil || *p.Met),
				fmt.Sprint(r.Events, r.Rejected, r.Collateral, met); got != want {
				t.Errorf("%s at %v: got %s, want %s", name, v, got, want)
			}
		}
	}
}
