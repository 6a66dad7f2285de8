package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

type replayedTrace struct {
	Events, Rejected, Exempt int
	Recorded                 struct {
		Rejected  int
		Agreement float64
		Result    string
		Confirmed []string
	}
	Limits   []struct{ Rejected int }
	Findings []limiter.Finding
}

func (r *replayedTrace) found(rule string) bool {
	return slices.ContainsFunc(r.Findings, func(f limiter.Finding) bool { return f.Rule == rule })
}

func decodeOutput[T any](t *testing.T, args ...string) (decoded T) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "ratelab", append(args, "-o", "json")...).Output()
	if err != nil || json.Unmarshal(output, &decoded) != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return decoded
}

func replayTrace(t *testing.T, args ...string) replayedTrace {
	t.Helper()
	return decodeOutput[struct{ Runs []replayedTrace }](t, append([]string{"run"}, args...)...).Runs[0]
}

func TestAuditCorpus(t *testing.T) {
	for _, row := range readRows(t, corpusFile(t, "audit/manifest.tsv"), '\t') {
		t.Run(row["name"], func(t *testing.T) {
			log, config := corpusFile(t, "audit/"+row["name"]+".log.gz"),
				corpusFile(t, "audit/"+row["name"]+".admission.yaml")
			decisions := filepath.Join(t.TempDir(), "decisions.csv")
			got := replayTrace(t, log, "--config", config, "--decisions", decisions)
			agreement, err := strconv.ParseFloat(row["replay_agreement_pct"], 64)
			if err != nil || strconv.Itoa(got.Events) != row["reached_limiter"] ||
				strconv.Itoa(got.Recorded.Rejected) != row["server_refused"] ||
				math.Abs(float64(got.Rejected-got.Recorded.Rejected)) > 0.01*float64(got.Recorded.Rejected) ||
				math.Abs(100*got.Recorded.Agreement-agreement) > 0.5 || got.found("recorded-parts") {
				t.Errorf("got %+v, want %v", got, row)
			}
			if again := replayTrace(t, decisions, "--config", config); again.Recorded.Agreement != 1 ||
				again.Events != got.Events || again.Exempt != got.Exempt {
				t.Errorf("its decisions replay as %+v", again)
			}
			wantOnlyTheseLimits(t, log, decodeOutput[struct {
				Files []struct{ Limits []eventlimit.Limit }
			}](t, "lint", config).Files[0].Limits)
		})
	}
}

// The incident's totals are also those of Server=7/90 alone.
func TestARealIncidentMatchesOnlyItsOwnLimits(t *testing.T) {
	const log = "testdata/incident.log.gz"
	wantOnlyTheseLimits(t, log, []eventlimit.Limit{
		{Type: "Server", QPS: 40, Burst: 80}, {Type: "Namespace", QPS: 15, Burst: 60},
	})
	if got := replayTrace(t, log, "--limit=Server=7/90"); got.Recorded.Result != "differ" {
		t.Errorf("with no Namespace limit, got %+v", got)
	}
}

// wantOnlyTheseLimits checks that a log matches its limits, and differs once any that rejected something is changed.
func wantOnlyTheseLimits(t *testing.T, log string, limits []eventlimit.Limit) {
	t.Helper()
	own := replayTrace(t, append(limitFlags(limits), log)...)
	if own.Recorded.Result != "match" {
		t.Errorf("under its own limits, got %+v", own)
	}
	for i, l := range limits {
		reached := own.Limits[i].Rejected > 0
		if reached != slices.Contains(own.Recorded.Confirmed, string(l.Type)) {
			t.Errorf("%s rejected %d, and these were confirmed: %v",
				l.Type, own.Limits[i].Rejected, own.Recorded.Confirmed)
		}
		for _, other := range [][2]int32{{2 * l.QPS, l.Burst}, {l.QPS / 2, l.Burst}, {l.QPS, 2 * l.Burst}} {
			if !reached || other[0] == 0 {
				continue
			}
			changed := slices.Clone(limits)
			changed[i].QPS, changed[i].Burst = other[0], other[1]
			got := replayTrace(t, append(limitFlags(changed), log)...)
			if got.Recorded.Result != "differ" || slices.Contains(got.Recorded.Confirmed, string(l.Type)) ||
				!got.found("recorded-parts") {
				t.Errorf("with %s at %v, got %+v", l.Type, other, got.Recorded)
			}
		}
	}
}

func limitFlags(limits []eventlimit.Limit) (flags []string) {
	for _, l := range limits {
		flag := fmt.Sprintf("--limit=%s=%d/%d", l.Type, l.QPS, l.Burst)
		if l.CacheSize > 0 {
			flag += fmt.Sprint("/", l.CacheSize)
		}
		flags = append(flags, flag)
	}
	return flags
}

// The dumps were taken at the end of the controllers log, which is what shows the exempt writes exactly.
func TestDumpCorpus(t *testing.T) {
	logged := replayTrace(t, corpusFile(t, "audit/controllers.log.gz"))
	var rejected []int
	for _, form := range []string{"core.json", "core.yaml", "k8s-io.json", "k8s-io.yaml"} {
		got := replayTrace(t, corpusFile(t, "audit/controllers.events-"+form+".gz"), "--limit", "SourceAndObject=1/2",
			"--limit", "User=1/1")
		if got.Exempt != logged.Exempt || got.Rejected == 0 || !got.found("estimate") || !got.found("limit-left-out") {
			t.Errorf("%s: got %+v, and the log has %d exempt", form, got, logged.Exempt)
		}
		rejected = append(rejected, got.Rejected)
	}
	if slices.Min(rejected) != slices.Max(rejected) {
		t.Errorf("the forms of one dump differ in their rejections: %v", rejected)
	}
}
