package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/source"
	"github.com/ratelab/ratelab/sim/job"
)

func TestARealLevelThatRejectedEvents(t *testing.T) {
	a := explained(t, "testdata/apf-429s.log.gz")
	in := a.Incidents[0]
	if in.Limit != "workload-low" || in.Rejected != 37 || *in.Culprit != (sender{"apf",
		"system:serviceaccount:apf:op", 0}) {
		t.Errorf("%+v", in)
	}
	a.says(t, "rejected 37 of 48 requests", "The priority level is a guess", "No change to the server can be proved")
}

// tenants is a level with no queues, which gets 4 of 10 seats, and all service accounts' requests.
const tenants = `apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: tenants}
spec: {type: Limited, limited: {nominalConcurrencyShares: 150, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: tenants}
spec:
  priorityLevelConfiguration: {name: tenants}
  rules:
  - subjects: [{kind: Group, group: {name: "system:serviceaccounts"}}]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"]}]`

// getLines returns the audit log of gets that take 100 ms each, of which 4 may run at once.
func getLines(requests []write) (lines []string) {
	const took = 100 * time.Millisecond
	var running []time.Duration
	for i, r := range requests {
		running = slices.DeleteFunc(running, func(end time.Duration) bool { return end <= r.at })
		code, end := 429, r.at
		if len(running) < 4 {
			code, end = 200, r.at+took
			running = append(running, end)
		}
		lines = append(lines, fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata",`+
			`"auditID":"get-%d","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/%s/pods/p","verb":"get",`+
			`"user":{"username":"system:serviceaccount:%[2]s:%s","groups":["system:serviceaccounts"]},`+
			`"objectRef":{"resource":"pods","namespace":%[2]q,"name":"p"},"responseStatus":{"code":%[4]d},`+
			`"requestReceivedTimestamp":%q,"stageTimestamp":%q}`, i, r.namespace, r.user, code,
			epoch.Add(r.at).Format(time.RFC3339Nano), epoch.Add(end).Format(time.RFC3339Nano)))
	}
	return lines
}

func TestBothKindsOf429InOneStream(t *testing.T) {
	gets := getLines(merged(poisson("a", "noisy", 100, 40, 50), poisson("b", "quiet", 2, 0, 60)))
	a := explainedWith(t, job.Options{
		Traffic: []string{"-"}, Stdin: strings.NewReader(strings.Join(append(auditLines(flood(), server), gets...),
			"\n")),
		Configs:       []string{save(t, "apf.yaml", []string{tenants})},
		ConfigOptions: []source.Option{{Name: "seats", Value: "10"}},
	})
	if len(a.Incidents) != 2 || a.Incidents[0].Limit != "Server" {
		t.Fatalf("%+v", a.Incidents)
	}
	in := a.Incidents[1]
	if in.Limit != "tenants" || in.From < 39 || in.Culprit.Namespace != "a" || in.Victims[0].Namespace != "b" {
		t.Errorf("%+v", in)
	}
	a.says(t, "a small level of its own", "name: system:serviceaccount:a:noisy")
	if strings.Contains(a.text, "level is a guess") {
		t.Error(a.text)
	}
	explained(t, save(t, "calm.log", getLines(poisson("b", "quiet", 1, 0, 20)))).says(t, "No rejections",
		"no writes to events")
}

func TestRealPriorityLevels(t *testing.T) {
	for name, want := range map[string]struct{ rejected, others int }{
		"webhook-queue": {303, 0}, "watched-tight": {272, 9}, "lists-tight": {14, 0}, "workers-tight": {26, 0},
	} {
		base := corpus(t, "apf/"+name)
		a := explainedWith(t, job.Options{
			Traffic: []string{base + ".log.gz"}, Configs: []string{base + ".yaml"},
			ConfigOptions: []source.Option{{Name: "metrics", Value: base + ".metrics"}},
		})
		in, others := a.Incidents[0], 0
		for _, v := range in.Victims {
			others += v.Rejected
		}
		if in.Limit != "tenants" || in.Rejected != want.rejected || others != want.others ||
			in.Culprit.User != "system:serviceaccount:team-a:noisy" || in.AfterChange.VictimsRejected > 0 {
			t.Errorf("%s: %+v", name, in)
		}
	}
}
