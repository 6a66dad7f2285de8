package trace

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestFailedWritesSpendTheTokensThatTheServerTook(t *testing.T) {
	const (
		unreachable = `"code":500,"message":"Internal error occurred: failed calling webhook \"w\": connection refused"`
		tooLarge    = `"code":500,"message":"etcdserver: request is too large"`
		oldLimited  = `"status":"Failure","reason":"TooManyRequests","code":429`
		oldDenied   = `"status":"Failure","reason":"Forbidden","code":403`
		spent       = "admitted"
	)
	mutating := func(name string) string {
		return `,"annotations":{"mutation.webhook.admission.k8s.io/round_0_index_0":"{\"webhook\":\"` + name + `\"}"}`
	}
	const forbidden = `,"annotations":{"authorization.k8s.io/decision":"forbid"}`
	const body = `,"responseObject":{"kind":"Status","message":"limit reached on type User for key a"}`
	for name, c := range map[string]struct {
		line               logged
		verdicts, findings []string
	}{
		"timeout": {logged{status: `"code":504,"reason":"Timeout"`}, []string{spent},
			[]string{"server-errors"}},
		"panic": {logged{stage: stagePanic, status: `"code":500`}, []string{spent},
			[]string{"server-errors"}},
		"validating webhook": {logged{status: unreachable}, []string{spent}, nil},
		"after a mutating":   {logged{status: unreachable, more: mutating("other")}, []string{spent}, nil},
		"mutating webhook":   {logged{status: unreachable, more: mutating("w")}, nil, nil},
		"a webhook's 429": {logged{status: `"code":429,"message":"admission webhook \"w\" denied"`},
			[]string{spent}, nil},
		"too large": {logged{status: tooLarge}, []string{spent, spent}, nil},
		"too large an apply": {logged{verb: "patch", status: tooLarge, more: `,"requestObject":{"kind":"Event"}`},
			[]string{spent}, nil},
		"429 in 1.23":         {logged{status: oldLimited}, []string{"rejected"}, []string{"no-messages"}},
		"429 with its body":   {logged{status: oldLimited, more: body}, []string{"rejected by User"}, nil},
		"denied in 1.23":      {logged{status: oldDenied}, nil, []string{"no-messages"}},
		"forbidden in 1.23":   {logged{status: oldDenied, more: forbidden}, nil, nil},
		"no status":           {logged{status: `"metadata":{}`}, nil, []string{"no-status"}},
		"not quite a dry run": {logged{query: "?fieldManager=dryRun=1"}, []string{spent}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c.line.at = time.Second
			traffic, err := read(t, logOf(logged{}, c.line), Options{Reads: func(string) bool { return false }})
			if err != nil {
				t.Fatal(err)
			}
			want := []string{"0s admitted"}
			for _, verdict := range c.verdicts {
				want = append(want, "1s "+verdict)
			}
			wantEvents(t, traffic, want...)
			wantFindings(t, traffic, c.findings...)
			if traffic.RejectedByFairness != 0 {
				t.Error("it was put down to priority and fairness")
			}
		})
	}
}

func TestFairnessRejectionsCountOnce(t *testing.T) {
	const status = `"metadata":{},"code":429`
	log := logOf(logged{}, logged{id: "a", status: status}, logged{id: "b", status: status},
		logged{id: "c", resource: "pods", status: status}, logged{id: "d", verb: "list", status: status})
	if got := mustRead(t, log+log).RejectedByFairness; got != 2 {
		t.Errorf("got %d, want 2", got)
	}
}

func TestACutLineDoesNotSwallowTheNext(t *testing.T) {
	next := logged{at: time.Second}.String()
	for _, cut := range []logged{{verb: "get"}, {resource: "pods"}, {id: "x", more: `,"requestObject":` + podEvent}} {
		line := strings.TrimSpace(cut.String())
		for length := 1; length < len(line); length++ {
			traffic := mustRead(t, logged{}.String()+line[:length]+next)
			if got := len(describe(traffic)); got != 2 {
				t.Fatalf("%d events after %s", got, line[:length])
			}
			wantFindings(t, traffic, "unreadable-lines")
		}
	}
	huge := logged{resource: "pods", more: `,"requestObject":"` + strings.Repeat("x", 2*longLine+99)}.String()
	if got := describe(mustRead(t, logged{}.String()+huge[:len(huge)-200]+next)); len(got) != 2 {
		t.Errorf("after a huge line, the events are %v", got)
	}
	joined := mustRead(t, logged{}.String()+strings.TrimSpace(logged{verb: "get"}.String())+next)
	wantEvents(t, joined, describe(mustRead(t, logged{}.String()+next))...)
	wantFindings(t, joined)
}

func TestAnAuditEventInABodyIsNoWrite(t *testing.T) {
	nested := logged{resource: "reports", more: `,"requestObject":` + strings.TrimSpace(logged{id: "x"}.String())}
	traffic := mustRead(t, logOf(logged{}, nested, logged{}))
	wantEvents(t, traffic, "0s namespace=ci user=alice admitted")
	wantFindings(t, traffic)
}

func TestTheURIStandsInForObjectRef(t *testing.T) {
	log := regexp.MustCompile(`"objectRef":{.*?},`).ReplaceAllString(logOf(logged{},
		logged{id: "x", resource: "eventsources"}), "")
	wantEvents(t, mustRead(t, log), "0s namespace=ci user=alice admitted")
}

func TestOnlyWritesToEventsCanBeUnfinished(t *testing.T) {
	var begun, ended string
	for i := range 100 {
		id := fmt.Sprint(i)
		begun += logOf(logged{id: id, stage: stageReceived}, logged{id: "s" + id, stage: stageReceived,
			resource: "eventsources"})
		begun += strings.Replace(logged{id: "c" + id, stage: stageReceived}.String(), "/api/", "/apis/example.com/", 1)
		ended += logged{id: id, status: fmt.Sprintf(`"code":%d`, []int{201, 404}[i%2])}.String()
	}
	wantFindings(t, mustRead(t, begun+ended+steady("a", 0, 2)))
	wantFindings(t, mustRead(t, steady("a", 0, 2)+logged{at: 2 * time.Second, stage: stageReceived}.String()))
}
