// Package load times `ratelab load` beside k6 and vegeta, each sending the same
// GET at 10,000 a second to one nginx on loopback:
//
//	go test ./load -bench . -benchtime 3x
package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ratelab/ratelab/bench/stopwatch"
	"github.com/ratelab/ratelab/sim/live/livetest"
)

const rate, seconds = 10_000, 10

// A round is what one tool did in one attack.
type round struct {
	requests, rate float64
	cost           stopwatch.Reading
}

// A bench holds the tools and their target.
type bench struct {
	*testing.B
	dir, url, ratelab, vegeta string
}

// BenchmarkSideBySide lets the tools take turns, so that a busy machine slows them alike.
func BenchmarkSideBySide(b *testing.B) {
	if _, err := exec.LookPath("k6"); err != nil {
		b.Skip("k6 is not on PATH; conda-forge has it")
	}
	s := bench{B: b, dir: b.TempDir(), url: livetest.StartNginx(b, 1, 1).Unlimited}
	var err error
	s.ratelab, err = stopwatch.Build(s.dir)
	s.check(err)
	s.vegeta = filepath.Join(s.dir, "vegeta")
	s.run(io.Discard, ".", "go", "build", "-o", s.vegeta, "github.com/tsenart/vegeta/v12")

	tools := []struct {
		name      string
		attack    func() round
		perSecond []float64 // requests for each second of CPU time
		rateError float64   // the worst
	}{{name: "ratelab", attack: s.withRatelab}, {name: "vegeta", attack: s.withVegeta}, {name: "k6", attack: s.withK6}}
	for b.Loop() {
		for i := range tools {
			tool := &tools[i]
			r := tool.attack()
			tool.perSecond, tool.rateError = append(tool.perSecond, r.requests/r.cost.CPU.Seconds()),
				max(tool.rateError, math.Abs(r.rate/rate-1))
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(0, "ns/op")
	for i, tool := range tools {
		b.Logf("%-8s %6.0f requests per CPU-second, rate within %.3f%%",
			tool.name, median(tool.perSecond), 100*tool.rateError)
		if i > 0 {
			b.ReportMetric(median(tools[0].perSecond)/median(tool.perSecond), "x-"+tool.name)
		}
	}
}

// ratelab's time includes its report, and its trace of every request.
func (s bench) withRatelab() round {
	s.write("traffic.yaml", "apiVersion: ratelab/v1\nkind: Scenario\nduration: %ds\n"+
		"streams: [{name: all, rate: %d/s, arrival: even}]\n", seconds, rate)
	var out bytes.Buffer
	cost := s.run(&out, s.dir, s.ratelab, "load", "traffic.yaml", "--url", s.url, "--decisions", "seen.csv", "-o",
		"json")
	var report struct {
		Load struct{ Requests, Failed, SentRate float64 }
	}
	s.check(json.Unmarshal(out.Bytes(), &report))
	return round{report.Load.Requests - report.Load.Failed, report.Load.SentRate, cost}
}

// vegeta's time leaves its report out.
func (s bench) withVegeta() round {
	s.write("targets", "GET %s\n", s.url)
	cost := s.run(io.Discard, s.dir, s.vegeta, "attack", "-targets=targets", "-output=results",
		fmt.Sprint("-rate=", rate), fmt.Sprintf("-duration=%ds", seconds))
	var out bytes.Buffer
	s.run(&out, s.dir, s.vegeta, "report", "-type=json", "results")
	var report struct{ Requests, Success, Rate float64 }
	s.check(json.Unmarshal(out.Bytes(), &report))
	return round{report.Requests * report.Success, report.Rate, cost}
}

// k6 keeps no record of each request, and discards the bodies.
func (s bench) withK6() round {
	s.write("script.js", `import http from "k6/http";
export const options = {
  discardResponseBodies: true,
  scenarios: {all: {executor: "constant-arrival-rate", rate: %d, duration: "%ds", preAllocatedVUs: 200}},
};
export default function () { http.get(%q); }
export function handleSummary(data) { return {stdout: JSON.stringify(data.metrics.http_req_failed.values)}; }
`, rate, seconds, s.url)
	var out bytes.Buffer
	cost := s.run(&out, s.dir, "k6", "run", "--no-usage-report", "--quiet", "--address=", "script.js")
	var failed struct{ Fails float64 } // "failed to fail": the requests that succeeded
	s.check(json.Unmarshal(out.Bytes(), &failed))
	return round{failed.Fails, failed.Fails / seconds, cost}
}

func (s bench) run(stdout io.Writer, dir, program string, args ...string) stopwatch.Reading {
	cost, err := stopwatch.Time(stdout, dir, program, args...)
	s.check(err)
	return cost
}

func (s bench) write(name, format string, args ...any) {
	s.check(os.WriteFile(filepath.Join(s.dir, name), fmt.Appendf(nil, format, args...), 0o600))
}

func (s bench) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}
