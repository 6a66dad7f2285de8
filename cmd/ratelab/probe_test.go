package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim/live/livetest"
)

// These tests run on the wall clock. However busy the machine is, a range must hold the truth.
// How near the best guess comes is tested in virtual time, in sim/probe, and only logged here.

// A probedRange has a null for an open end.
type probedRange [2]*float64

func (r probedRange) holds(value float64) bool {
	return (r[0] == nil || *r[0] <= value) && (r[1] == nil || value <= *r[1])
}

type probeOutput struct {
	Requests int
	Seconds  float64
	Limits   []struct {
		Type                                                        string
		Rate, Window, Capacity, QPS, Burst                          float64
		RateRange, WindowRange, CapacityRange, QPSRange, BurstRange probedRange
		PerKey                                                      *bool
	}
	Checks  []struct{ Result string }
	Headers struct {
		Quotas []struct{ Requests, Window float64 }
	}
}

func runProbe(t *testing.T, args ...string) (found probeOutput, text string) {
	var stderr bytes.Buffer
	command := exec.Command("ratelab", append([]string{"probe", "-o", "json"}, args...)...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil || json.Unmarshal(stdout, &found) != nil {
		t.Errorf("%v: %v\n%s%s", args, err, stdout, &stderr)
	}
	return found, strings.Join(strings.Fields(string(stdout)), " ")
}

// newFixedWindow admits 10 requests in each second of the clock, and says so.
func newFixedWindow() http.HandlerFunc {
	var mu sync.Mutex
	var second, used int64
	return func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if now := time.Now().Unix(); now != second {
			second, used = now, 0
		}
		used++
		w.Header().Set("RateLimit-Policy", `"second";q=10;w=1`)
		if used > 10 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
}

func TestProbeOnEndpoints(t *testing.T) {
	t.Parallel()
	nginx := func(limit livetest.NginxLimit) string { return livetest.StartNginxWith(t, limit).Limited }
	const keyed = "--key-header X-Key"
	var probes sync.WaitGroup // they mostly sleep, so they all run at once
	for name, c := range map[string]struct {
		url, flags, form string
		pace, capacity   float64
		perKey           bool
	}{
		"10r/s": {nginx(livetest.NginxLimit{Rate: "10r/s", Burst: 20}), keyed, "bucket", 10, 21, false},
		"30r/m": {nginx(livetest.NginxLimit{Rate: "30r/m", Burst: 2}), "--max-duration 30s", "bucket", 0.5, 3, false},
		"keyed": {nginx(livetest.NginxLimit{Rate: "5r/s", Burst: 9, PerKey: true}), keyed, "bucket", 5, 10, true},
		"delay": {nginx(livetest.NginxLimit{Rate: "5r/s", Burst: 10, Delay: true}), "", "bucket", 5, 11, false},
		"503": {
			nginx(livetest.NginxLimit{Rate: "5r/s", Burst: 5, Status503: true}),
			"--reject-status 503", "bucket", 5, 6, false,
		},
		"window": {serveForTest(t, newFixedWindow()), "", "window", 1, 10, false},
	} {
		probes.Go(func() {
			found, text := runProbe(t, strings.Fields("--max-duration 25s --url "+c.url+" "+c.flags)...)
			if len(found.Limits) != 1 {
				t.Errorf("%s: %s", name, text)
				return
			}
			l := found.Limits[0]
			t.Logf("%s: off by %.1f%%, capacity %v, after %d requests in %.1fs",
				name, 100*math.Abs((l.Rate+l.Window)/c.pace-1), l.Capacity, found.Requests, found.Seconds)
			holds := l.RateRange.holds(c.pace) && l.WindowRange.holds(c.pace) && l.CapacityRange.holds(c.capacity)
			wrongScope := l.PerKey != nil && *l.PerKey != c.perKey || c.perKey && l.PerKey == nil
			if l.Type != c.form || !holds || wrongScope || (len(found.Headers.Quotas) == 1) != (name == "window") {
				t.Errorf("%s: %s", name, text)
			}
		})
	}
	probes.Wait()
}

func TestProbeKeepsToItsFlags(t *testing.T) {
	t.Parallel()
	var requests atomic.Int64
	counted := serveForTest(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) })
	found, text := runProbe(t, "--url", counted)
	if found.Requests != 300 || requests.Load() != 300 || len(found.Limits) > 0 {
		t.Errorf("the server saw %d requests: %s", requests.Load(), text)
	}
	var failing atomic.Int64
	runLoadScript(t, "probe_flags", map[string]string{
		"UNTOUCHED": serveForTest(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }),
		"SERVER": serveForTest(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/503" && failing.Add(1) > 3:
				w.WriteHeader(http.StatusServiceUnavailable)
			case r.URL.Path == "/keys" && r.Header.Get("X-Key") != "hunter2":
				w.WriteHeader(http.StatusUnauthorized)
			}
		}),
	}, scriptCommands{})
}

func TestProbeOnAnAPIServer(t *testing.T) {
	t.Parallel()
	admission, err := filepath.Abs("testdata/load/probe-admission.yaml")
	if err != nil {
		t.Fatal(err)
	}
	server, err := livetest.StartAPIServer(t, admission)
	if err != nil {
		t.Fatal(err)
	}
	found, text := runProbe(t, "--kubeconfig", server.Kubeconfig, "--yes", "--max-duration", "20s")
	t.Log(text)
	want := [][2]float64{{20, 120}, {5, 40}, {2, 20}, {1, 9}}
	if len(found.Limits) != len(want) {
		t.Fatalf("found %d limits", len(found.Limits))
	}
	for i, l := range found.Limits {
		if !l.QPSRange.holds(want[i][0]) || !l.BurstRange.holds(want[i][1]) {
			t.Errorf("the ranges of %s miss %v", l.Type, want[i])
		}
	}
	runLoadScript(t, "probe_apiserver", map[string]string{"KUBECONFIG": server.Kubeconfig, "ADMISSION": admission},
		scriptCommands{})
}

func TestProbeConfirmsADefaultPlan(t *testing.T) {
	t.Parallel()
	plan := filepath.Join(t.TempDir(), "plan.yaml")
	steps, err := exec.Command("ratelab", "plan", "cluster", "--emit", plan).Output()
	if err != nil || !bytes.HasSuffix(steps, fmt.Appendf(nil, "ratelab probe --context CONTEXT --config %s\n", plan)) {
		t.Fatalf("%v\n%s", err, steps)
	}
	server, err := livetest.StartAPIServer(t, plan)
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command("ratelab", "probe", "--kubeconfig", server.Kubeconfig, "--yes", "--config", plan,
		"--max-duration", "25s", "-o", "json")
	stdout, failure := command.Output()
	var found probeOutput
	if err := json.Unmarshal(stdout, &found); err != nil || len(found.Checks) != 1 {
		t.Fatalf("%v, %v\n%s", failure, err, stdout)
	}
	t.Logf("%s after %d requests in %.1fs", found.Checks[0].Result, found.Requests, found.Seconds)
	// A server that is short of CPU time hardly outruns the limit's refill. The probe must then not pass.
	const tooFewASecond = 300
	switch result := found.Checks[0].Result; {
	case result == "confirmed" && failure == nil:
	case result == "not confirmed" && failure != nil && float64(found.Requests)/found.Seconds < tooFewASecond:
		t.Skip("this machine is too busy for kube-apiserver to outrun the planned limit")
	default:
		t.Errorf("%v\n%s", failure, stdout)
	}
}
