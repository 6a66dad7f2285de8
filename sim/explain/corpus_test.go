package explain_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/corpustest"
)

func corpus(t *testing.T, path string) string {
	t.Helper()
	root := corpustest.Dir(t)
	return filepath.Join(root, path)
}

func TestRealAuditLogsGiveTheirExactLimits(t *testing.T) {
	for name, limits := range map[string][]limit{
		"all-limits-mixed": {
			{"Server", 30, 45, 0}, {"Namespace", 12, 20, 50}, {"User", 9, 15, 50}, {"SourceAndObject", 3, 6, 100},
		},
		"controllers":     {{"Namespace", 6, 30, 0}, {"SourceAndObject", 1, 8, 0}},
		"noisy-tenant":    {{"Namespace", 8, 20, 6}, {"User", 12, 25, 5}},
		"server-overload": {{"Server", 50, 100, 0}},
		"source-object":   {{"SourceAndObject", 2, 6, 0}},
	} {
		t.Run(name, func(t *testing.T) { explained(t, corpus(t, "audit/"+name+".log.gz")).finds(t, 0, limits...) })
	}
	overload := explained(t, corpus(t, "audit/server-overload.log.gz")).Incidents
	if len(overload) != 1 || overload[0].Culprit != nil {
		t.Errorf("%+v", overload)
	}
	explained(t, corpus(t, "audit/noisy-tenant.log.gz")).says(t, "cacheSize 6.", "cacheSize 5.",
		"Namespace noisy used all")
}

func TestRangesHoldOnRealLogsThatAreCutShort(t *testing.T) {
	file, err := os.Open(corpus(t, "audit/all-limits-mixed.log.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(unzipped)
	truth := map[string][2]float64{
		"Server": {30, 45}, "Namespace": {12, 20}, "User": {9, 15}, "SourceAndObject": {3, 6},
	}
	lines, rejections := strings.Split(string(text), "\n"), 0
	for i, line := range lines {
		if !strings.Contains(line, "limit reached") {
			continue
		}
		rejections++
		if rejections%10 != 1 {
			continue
		}
		for _, l := range explained(t, save(t, "audit.log", lines[:i+1])).Limits {
			if want := truth[l.Type]; !l.Fits || !l.QPSRange.holds(want[0]) || !l.BurstRange.holds(want[1]) {
				t.Errorf("after %d rejections: %+v", rejections, l)
			}
		}
	}
}

func TestRealControllersThatWereHeldBack(t *testing.T) {
	for name, want := range map[string][]string{
		"default-scale-300":       {"spamFilter replicaset-controller"},
		"default-roll-300":        {"spamFilter replicaset-controller"},
		"default-daemonset":       {"spamFilter daemonset-controller"},
		"default-roll-30":         {"throttle replicaset-controller"},
		"sa-kcm-start-1200-nodes": {"throttle node-controller"},
		"default-node-notready":   nil,
		"default-quota-loop":      nil,
		"default-startup":         nil,
	} {
		a := explained(t, corpus(t, "controllers/"+name+".log.gz"))
		var got []string
		for _, h := range a.HeldBack {
			got = append(got, h.Cause+" "+h.Component)
		}
		if !slices.Equal(got, want) || a.Rejected > 0 {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
