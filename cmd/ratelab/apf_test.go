package main

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
)

type fairnessRun struct {
	Rejected      int
	RejectedRange [2]int
	Recorded      struct{ Rejected int }
	Findings      []limiter.Finding
	Limits        []struct {
		Name    string
		Details struct {
			Reasons map[string]int
			Flows   []struct {
				Flow               string
				Rejected, Recorded int
			}
		}
	}
}

func replayUnderFairness(t *testing.T, log, config string, more ...string) fairnessRun {
	t.Helper()
	args := []string{"run", corpusFile(t, "apf/"+log+".log.gz"), "--config", corpusFile(t, "apf/"+config+".yaml")}
	return decodeOutput[struct{ Runs []fairnessRun }](t, append(args, more...)...).Runs[0]
}

// rejections returns the predicted and the observed counts that are not 0, by level and flow.
func (r fairnessRun) rejections() (predicted, observed map[string]int) {
	predicted, observed = map[string]int{}, map[string]int{}
	for _, level := range r.Limits {
		for _, f := range level.Details.Flows {
			predicted[level.Name+" "+f.Flow], observed[level.Name+" "+f.Flow] = f.Rejected, f.Recorded
		}
	}
	none := func(_ string, n int) bool { return n == 0 }
	maps.DeleteFunc(predicted, none)
	maps.DeleteFunc(observed, none)
	return predicted, observed
}

func (r fairnessRun) found(rule string) bool {
	return slices.ContainsFunc(r.Findings, func(f limiter.Finding) bool { return f.Rule == rule })
}

// A log from a generous config, replayed under a tight one, should predict a real run of the same traffic under that.
func TestFairnessPredictsARealRun(t *testing.T) {
	const noisy = "tenants system:serviceaccount:team-a:noisy"
	for _, c := range []struct {
		generous, tight, reason string
		oracleRange             [2]int // from Kubernetes' own controller
	}{
		{"webhook-generous", "webhook-queue", "queue-full", [2]int{243, 361}},
		{"watched-generous", "watched-tight", "time-out", [2]int{191 + 7, 330 + 13}},
	} {
		t.Run(c.tight, func(t *testing.T) {
			server := []string{"--seats", "120", "--metrics", corpusFile(t, "apf/"+c.generous+".metrics")}
			replay := replayUnderFairness(t, c.generous, c.tight, server...)
			throttled := replayUnderFairness(t, c.tight, c.tight, server...)
			predicted, _ := replay.rejections()
			_, observed := throttled.rejections()
			sameFlows := slices.Equal(slices.Sorted(maps.Keys(predicted)), slices.Sorted(maps.Keys(observed)))
			if !sameFlows || math.Abs(float64(predicted[noisy]-observed[noisy])) > 0.1*float64(observed[noisy]) {
				t.Errorf("predicted %v, and observed %v", predicted, observed)
			}
			for _, level := range replay.Limits {
				if level.Name == "tenants" && 2*level.Details.Reasons[c.reason] <= replay.Rejected {
					t.Errorf("the reasons are %v, not mostly %s", level.Details.Reasons, c.reason)
				}
			}
			if replay.RejectedRange != c.oracleRange {
				t.Errorf("the range is %v, want %v", replay.RejectedRange, c.oracleRange)
			}
			if replay.found("log-throttled") || !throttled.found("log-throttled") || replay.found("seats-guessed") {
				t.Errorf("got the findings %v, and of the throttled log %v", replay.Findings, throttled.Findings)
			}
		})
	}
}

// The decisions for each recorded run should have as many requests in each schema and level as the server's own log.
func TestFairnessClassifiesWholeLogs(t *testing.T) {
	countClasses := func(rows []map[string]string) map[string]int {
		counts := map[string]int{}
		for _, row := range rows {
			counts[row["flow_schema"]+" "+row["priority_level"]]++
		}
		return counts
	}
	decisions := filepath.Join(t.TempDir(), "decisions.csv")
	want := readRows(t, corpusFile(t, "apf/classify.csv"), ',')
	decodeOutput[struct{}](t, "run", corpusFile(t, "apf/classify.csv"),
		"--config", corpusFile(t, "apf/classify.yaml"), "--decisions", decisions)
	for i, got := range readRows(t, decisions, ',') {
		if got["flow_schema"] != want[i]["flow_schema"] || got["priority_level"] != want[i]["priority_level"] {
			t.Errorf("got %v, want %v", got, want[i])
		}
	}

	replayUnderFairness(t, "classify", "classify", "--decisions", decisions)
	logged := slices.DeleteFunc(readRows(t, decisions, ','), func(row map[string]string) bool {
		return strings.HasPrefix(row["user"], "system:apiserver") // the server's own requests
	})
	if got := countClasses(logged); !maps.Equal(got, countClasses(want)) {
		t.Errorf("the log gives %v, want %v", got, countClasses(want))
	}
}

// Twelve real workers sent 257 requests to a server with this config, and would have sent 731 unthrottled.
func TestWorkersSlowDownWhenThrottled(t *testing.T) {
	type runs struct {
		Runs []struct{ Streams []struct{ Events int } }
	}
	for _, seed := range []string{"1", "2", "3"} {
		run := decodeOutput[runs](t, "run", "testdata/workers-tight.yaml", "--seats", "120", "--seed", seed).Runs[0]
		if sent := run.Streams[0].Events; math.Abs(float64(sent-257)) > 0.2*257 {
			t.Errorf("seed %s: the workers sent %d requests, which is not within 20%% of 257", seed, sent)
		}
	}
}
