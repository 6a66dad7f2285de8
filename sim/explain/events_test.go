package explain_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/job"
)

var server, namespace = limit{"Server", 40, 80, 0}, limit{"Namespace", 15, 60, 0}

// flood has ci flood from 10 s to 20 s, beside two quiet tenants.
func flood() []write {
	return merged(poisson("ci", "runner", 150, 10, 20), poisson("shop", "operator", 5, 0, 30), poisson("lab", "ada",
		3, 0, 30))
}

func TestARealIncident(t *testing.T) {
	a := explained(t, "testdata/incident.log.gz")
	a.finds(t, 0, server, namespace)
	in := a.Incidents[slices.IndexFunc(a.Incidents, func(in foundIncident) bool { return in.Limit == "Server" })]
	victims := []sender{{"shop", "user-3", 55}, {"lab", "user-4", 35}}
	if in.Rejected != 511 || *in.Culprit != (sender{"ci", "user-2", 0}) || !slices.Equal(in.Victims, victims) {
		t.Errorf("%+v", in)
	}
	if shop := a.Namespaces[1]; shop.Name != "shop" || shop.Events != 64 || shop.Rejected != 55 {
		t.Errorf("%+v", a.Namespaces)
	}
	a.says(t, "qps 40, burst at least 80", "If it was full when the log began, the burst is 80",
		"--noisy namespace=ci,user=user-2")
}

func TestAFloodIsBlamedAndItsChangeIsProved(t *testing.T) {
	a := explained(t, save(t, "audit.log", auditLines(flood(), server, namespace)))
	a.finds(t, 0, server, namespace)
	a.says(t, "The Server limit has qps 40, burst 80.", "Namespace ci (user runner) used",
		"This limit rejected nobody else.")
	for _, in := range a.Incidents {
		if in.Culprit.Namespace != "ci" || in.From < 9 || in.To > 20.5 || in.AfterChange.VictimsRejected > 0 {
			t.Errorf("%+v", in)
		}
	}
	// The advice is held against the test's own server.
	var advised []limit
	for _, m := range regexp.MustCompile(`set (\w+) to (\d+)/s, burst ([\d,]*\d)`).FindAllStringSubmatch(a.text, -1) {
		l := limit{typ: m[1]}
		if _, err := fmt.Sscan(m[2]+" "+strings.ReplaceAll(m[3], ",", ""), &l.qps, &l.burst); err != nil {
			t.Fatal(err)
		}
		advised = append(advised, l)
	}
	if len(advised) != 2 {
		t.Fatal(a.text)
	}
	for _, line := range auditLines(flood(), advised...) {
		if strings.Contains(line, `"code":429`) && !strings.Contains(line, `"runner"`) {
			t.Fatalf("under %v: %s", advised, line)
		}
	}
}

func TestEachFloodHasItsOwnCulprit(t *testing.T) {
	writes := merged(flood(), poisson("batch", "cron", 200, 24, 28))
	a := explained(t, save(t, "audit.log", auditLines(writes, server)))
	if len(a.Incidents) != 2 || a.Incidents[0].Culprit.User != "runner" || a.Incidents[1].Culprit.User != "cron" {
		t.Errorf("%+v", a.Incidents)
	}
}

func TestNobodyIsBlamedWhenEveryoneOverloads(t *testing.T) {
	var streams [][]write
	for i := range 20 {
		streams = append(streams, poisson(fmt.Sprint("team-", i), "admin", 4, 0, 20))
	}
	a := explained(t, save(t, "audit.log", auditLines(merged(streams...), server)))
	if len(a.Incidents) != 1 || a.Incidents[0].Culprit != nil || len(a.Incidents[0].Victims) != 20 {
		t.Errorf("%+v", a.Incidents)
	}
	a.says(t, "No one sender is to blame", "too low for the traffic as a whole")
}

func TestEvictionsGiveTheCacheSize(t *testing.T) {
	streams := [][]write{poisson("ci", "runner", 30, 2, 60)}
	for i := range 12 {
		streams = append(streams, poisson(fmt.Sprint("team-", i), "admin", 1, 0, 60))
	}
	small := limit{"Namespace", 5, 10, 4}
	a := explained(t, save(t, "audit.log", auditLines(merged(streams...), small)))
	a.finds(t, 0, small)
	a.says(t, "cacheSize 4.", "evicted buckets that were in use")
}

func TestRangesHoldWhereverTheLogIsCut(t *testing.T) {
	lines := auditLines(flood(), server)
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"code":429`) })
	for _, end := range []int{first + 1, first + 10, first + 60} {
		explained(t, save(t, "audit.log", lines[:end])).finds(t, math.Inf(1), server)
	}
	explained(t, save(t, "audit.log", lines[:first+1])).says(t, "are a guess within the ranges")

	late := explained(t, save(t, "audit.log", lines[first+100:]))
	late.finds(t, math.Inf(1), server)
	late.says(t, "qps 40, burst at least", "already draining when the log began")
	if err := late.explanation.Emit(filepath.Join(t.TempDir(), "found.yaml"), io.Discard); err == nil {
		t.Error("a burst that is only a lower bound was emitted")
	}
}

func TestCoarseTimesWidenTheRanges(t *testing.T) {
	log := strings.Join(auditLines(flood(), server), "\n")
	seconds := explained(t, save(t, "a.log", []string{regexp.MustCompile(`\.\d+Z`).ReplaceAllString(log, "Z")}))
	seconds.finds(t, math.Inf(1), server)
	seconds.says(t, "whole seconds", "a guess")
	noEnds := explained(t, save(t, "a.log", []string{regexp.MustCompile(`,`+
		`"stageTimestamp":"[^"]*"`).ReplaceAllString(log, "")}))
	noEnds.finds(t, 0, server)
	noEnds.says(t, "decided within 20ms")
}

func TestNoSingleBucketFits(t *testing.T) {
	var halves [2][]write
	var lossy []string
	for i, w := range flood() {
		halves[i%2] = append(halves[i%2], w)
	}
	for i, line := range auditLines(flood(), server) {
		if i%50 != 0 {
			lossy = append(lossy, line)
		}
	}
	a, b := auditLines(halves[0], server), auditLines(halves[1], server)
	for name, lines := range map[string][]string{"merged servers": slices.Concat(a, b), "lost lines": lossy} {
		got := explained(t, save(t, "audit.log", lines))
		got.says(t, "no single bucket fits", "As a guess", "No change can be proved")
		if got.Limits[0].Fits || got.Limits[0].QPS != 0 || got.Incidents[0].Culprit.Namespace != "ci" {
			t.Errorf("%s: %+v", name, got)
		}
	}
	apart := job.Options{Traffic: []string{save(t, "a.log", a), save(t, "b.log", b)}, PerServer: true}
	explainedWith(t, apart).finds(t, 0, server)
}

func TestFromCountsOnlyLaterRejections(t *testing.T) {
	path := save(t, "audit.log", auditLines(flood(), server))
	a := explainedWith(t, job.Options{Traffic: []string{path}, From: "15s"})
	a.finds(t, 0, server)
	if in := a.Incidents[0]; in.From < 15 || in.Rejected != a.Rejected || a.Rejected >= explained(t, path).Rejected {
		t.Errorf("%+v of %d", in, a.Rejected)
	}
}

const admission = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  path: pod-security.yaml
- name: EventRateLimit
  configuration:
    apiVersion: eventratelimit.admission.k8s.io/v1alpha1
    kind: Configuration
    limits:
    - {type: Server, qps: 500, burst: 900}
    - {type: Namespace, qps: 15, burst: 60, cacheSize: 9000}
    - {type: User, qps: 700, burst: 800}`

func TestEmitKeepsWhatTheUserHad(t *testing.T) {
	a := explainedWith(t, job.Options{
		Traffic: []string{save(t, "audit.log", auditLines(flood(), server, namespace))},
		Configs: []string{save(t, "admission.yaml", []string{admission})},
	})
	a.says(t, "The config gives Server 500/s, burst 900, which the log rules out")
	path := filepath.Join(t.TempDir(), "found.yaml")
	if err := a.explanation.Emit(path, io.Discard); err != nil {
		t.Fatal(err)
	}
	found, err := config.Load(path, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	want := eventlimit.Policy{
		{Type: "Server", QPS: 40, Burst: 80}, {Type: "Namespace", QPS: 15, Burst: 60, CacheSize: 9000},
		{Type: "User", QPS: 700, Burst: 800},
	}
	text, _ := os.ReadFile(path)
	if !slices.Equal(found.Policy.(eventlimit.Policy), want) || !strings.Contains(string(text), "pod-security.yaml") {
		t.Errorf("%s", text)
	}
	if err := a.explanation.Emit(save(t, "mine.yaml", []string{"# mine"}), io.Discard); err == nil {
		t.Error("a file that ratelab did not write was replaced")
	}
}

func TestClientsThatHoldTheirOwnEventsBack(t *testing.T) {
	writes := poisson("shop", "busy", 20, 0, 300)
	for i := range 200 {
		throttled := time.Duration(max(i, (i-9)*200)) * time.Millisecond // 5 a second, after a burst of 10
		writes = append(writes, write{throttled, "lab", "throttled", fmt.Sprint("pod-", i)})
		writes = append(writes, write{time.Duration(i) * 200 * time.Millisecond, "lab", "timer", fmt.Sprint("job-", i)})
		writes = append(writes, write{time.Duration(i) * time.Second, "lab", "unfiltered", "chatty"})
	}
	for i := range 25 {
		writes = append(writes, write{time.Duration(i) * 77 * time.Millisecond, "web", "filtered", "crashing"})
	}
	a := explained(t, save(t, "audit.log", auditLines(merged(writes))))
	a.says(t, "No rejections", "its client's throttle", "its client's spam filter")
	got := fmt.Sprint(a.HeldBack)
	if want := "[{throttle throttled app  5 10} {spamFilter filtered app Pod crashing 0 0}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkExplainAuditLog(b *testing.B) {
	writes := merged(poisson("ci", "runner", 2000, 5, 50), poisson("shop", "operator", 200, 0, 60))
	path := save(b, "audit.log", auditLines(writes, limit{"Server", 1000, 2000, 0}, limit{"Namespace", 500, 1000, 0}))
	for b.Loop() {
		explained(b, path)
	}
}

// The flood in this log comes at a steady 50 a second, as a throttled client's events would.
func TestACulpritIsNotToldToSendFaster(t *testing.T) {
	a := explained(t, "../../docs/examples/audit.log.gz")
	a.says(t, "ci:runner")
	if len(a.HeldBack) > 0 {
		t.Errorf("got %+v as held back, want nobody", a.HeldBack)
	}
}
