package trace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/sim"
)

var allRequests = Options{AllRequests: apf.Kind.AllRequests}

// requested is a line of an audit log. Its zero value is alice's successful get of a pod in ci, which took no time.
type requested struct {
	at, took                          time.Duration
	id, stage, verb, uri, who, status string
	object, more                      string // members of objectRef, or "-" for none; and of the line
}

func (r requested) String() string {
	stamp := func(d time.Duration) string { return noon.Add(d).Format("2006-01-02T15:04:05.000000Z") }
	object := `"objectRef":{` + cmp.Or(r.object, `"resource":"pods","namespace":"ci","name":"p"`) + `},`
	if r.object == "-" {
		object = ""
	}
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":%q,"stage":%q,`+
		`"requestURI":%q,"verb":%q,%s,%s"responseStatus":{%s},`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q%s}`+"\n",
		cmp.Or(r.id, r.at.String()), cmp.Or(r.stage, stageComplete), cmp.Or(r.uri, "/api/v1/namespaces/ci/pods/p"),
		cmp.Or(r.verb, "get"), cmp.Or(r.who, `"user":{"username":"alice","groups":["a","b"]}`), object,
		cmp.Or(r.status, `"code":200`), stamp(r.at), stamp(r.at+r.took), r.more)
}

func requestLog(lines ...requested) string {
	var log strings.Builder
	for _, l := range lines {
		log.WriteString(l.String())
	}
	return log.String()
}

func readRequests(t *testing.T, text string) *sim.Traffic {
	t.Helper()
	traffic, err := read(t, text, allRequests)
	if err != nil {
		t.Fatal(err)
	}
	return traffic
}

const (
	alicesGet = "namespace=ci user=alice groups=a;b resource=pods verb=get"
	ms        = time.Millisecond
)

func TestAllRequestsAreDescribedAsAServerSeesThem(t *testing.T) {
	wantEvents(t, readRequests(t, requestLog(
		requested{stage: stageReceived},
		requested{took: 5 * ms},
		requested{at: 10 * ms, uri: "/healthz?timeout=5s&verbose", object: "-", status: `"code":403`},
		requested{at: 20 * ms, verb: "patch", uri: "/apis/apps/v1/namespaces/ci/deployments/d/scale", object: "-"},
		requested{at: 30 * ms, verb: "list", uri: "/api/v1/pods?limit=500&resourceVersion=981",
			object: `"resource":"pods"`,
			who:    `"user":{"username":"admin","groups":["system:masters"]},"impersonatedUser":{"username":"bob"}`},
		requested{at: 40 * ms, verb: "create", uri: "/api/v1/nodes", object: `"resource":"nodes","namespace":"body"`},
		requested{at: 50 * ms, who: `"user":{}`, status: `"code":401`},
	)),
		"0s "+alicesGet+" took 5ms admitted",
		"10ms user=alice groups=a;b query=timeout=5s resource=/healthz verb=get admitted",
		"20ms namespace=ci user=alice groups=a;b resource=deployments.apps/scale verb=patch watchers=0 admitted",
		"30ms user=bob query=limit=500&resourceVersion=1 resource=pods verb=list admitted",
		"40ms user=alice groups=a;b resource=nodes verb=create watchers=0 admitted")
}

func TestRequestsLastAsLongAsTheyHeldSeats(t *testing.T) {
	traffic := readRequests(t, requestLog(
		requested{took: 100 * ms},
		requested{at: time.Second, took: 900 * ms,
			more: `,"annotations":{"apiserver.latency.k8s.io/apf-queue-wait":"600ms"}`},
		requested{at: 2 * time.Second, took: 15 * time.Second, status: `"metadata":{},"code":429`},
		requested{at: 20 * time.Second, took: 200 * ms,
			status: `"status":"Failure","message":"Cannot evict pod","reason":"TooManyRequests","code":429`},
	))
	wantEvents(t, traffic,
		"0s "+alicesGet+" took 100ms admitted",
		"1s "+alicesGet+" took 300ms admitted",
		"2s "+alicesGet+" took 200ms rejected", // it never ran, so it gets the mean of the others
		"20s "+alicesGet+" took 200ms admitted")
	wantFindings(t, traffic, "log-throttled")
}

func TestWritesCountTheWatchesThatAreOpen(t *testing.T) {
	write := func(at time.Duration) requested { return requested{at: at, verb: "update"} }
	lines := []requested{{}}
	var ends []requested
	for i := range 10 {
		watch := requested{
			id: fmt.Sprint("watch", i), at: time.Second, took: 2 * ms, stage: "ResponseStarted", verb: "watch",
			uri: "/api/v1/pods?watch=true", object: `"resource":"pods"`,
		}
		if i == 0 { // it began long before the log, which has only its end
			watch.at = -10 * time.Minute
		} else {
			lines = append(lines, watch)
		}
		watch.stage, watch.took = stageComplete, 3*time.Second-watch.at
		ends = append(ends, watch)
	}
	lines = append(append(append(lines, write(2*time.Second)), ends...), write(4*time.Second))
	traffic := readRequests(t, requestLog(lines...))

	const update = "namespace=ci user=alice groups=a;b resource=pods verb=update"
	want := []string{"0s " + alicesGet + " admitted"}
	for range 9 {
		want = append(want, "1s user=alice groups=a;b resource=pods verb=watch took 2ms admitted")
	}
	wantEvents(t, traffic, append(want, "2s "+update+" watchers=10 admitted", "4s "+update+" watchers=0 admitted")...)
	wantNote(t, traffic, "began before the log (1)")
}

func TestAllRequestsAreReadOnceFromCopiesAndWrappers(t *testing.T) {
	log := requestLog(requested{took: ms}, requested{at: time.Second, took: 2 * ms})
	var wrapped strings.Builder
	for line := range strings.Lines(log) {
		quoted, _ := json.Marshal(line)
		fmt.Fprintf(&wrapped, `{"log":%s,"stream":"stdout"}`+"\n", quoted)
	}
	for _, text := range []string{log + log, wrapped.String()} {
		wantEvents(t, readRequests(t, text), "0s "+alicesGet+" took 1ms admitted", "1s "+alicesGet+" took 2ms admitted")
	}
}

func TestALogWithFewRequestsSaysSo(t *testing.T) {
	wantFindings(t, readRequests(t, requestLog(requested{verb: "update"})), "no-reads")
	_, err := read(t, requestLog(requested{stage: stageReceived}), allRequests)
	wantError(t, err, "no answered request", "level: Metadata")
}

func FuzzAllRequests(f *testing.F) {
	watch := requested{verb: "watch", stage: "ResponseStarted", uri: "/api/v1/pods?fieldSelector=spec.nodeName%3Dn"}
	f.Add(requestLog(requested{}, watch, requested{at: ms, verb: "delete", object: "-", status: `"code":429`}))
	f.Fuzz(func(t *testing.T, text string) {
		traffic, err := read(t, text, allRequests)
		if err != nil {
			return
		}
		for e := range traffic.Events {
			if e.Latency < 0 || int(e.Sender) >= traffic.Senders.Count {
				t.Errorf("got %+v", e)
			}
		}
	})
}
