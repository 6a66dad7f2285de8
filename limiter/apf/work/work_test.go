package work_test

import (
	"errors"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/apf/work"
)

const metrics = `# TYPE apiserver_resource_objects gauge
apiserver_resource_objects{group="",resource="secrets"} 1000
apiserver_resource_objects{group="apps",resource="deployments",instance="a"} 7
apiserver_resource_objects{group="apps",resource="deployments",instance="b"} 6
apiserver_resource_objects{group="",resource="pods"} -1
apiserver_resource_size_estimate_bytes{group="",resource="secrets"} 5e+06
apiserver_resource_size_estimate_bytes{group="apps",resource="deployments"} -1
apiserver_storage_objects{resource="secrets"} 999`

func read(t *testing.T, text string) work.Storage {
	t.Helper()
	s, err := work.ReadMetrics(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func request(verb, target, namespace, name, query string) *work.Request {
	r := &work.Request{Name: name}
	r.Verb, r.Namespace = verb, namespace
	r.SetTarget(target)
	r.Query, _ = url.ParseQuery(query)
	return r
}

func TestReadMetrics(t *testing.T) {
	want := work.Storage{Resources: map[string]work.Objects{
		"secrets": {Count: 1000, MeanBytes: 5000}, "deployments.apps": {Count: 7}, "pods": {Count: -1},
	}, NominalSeats: map[string]int64{}}
	for _, text := range []string{metrics, strings.ReplaceAll(metrics, "\n", "\r\n")} {
		if got := read(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
	if _, err := work.ReadMetrics(strings.NewReader("up 1\n")); !errors.Is(err, work.ErrNoCounts) {
		t.Errorf("with no counts: %v", err)
	}
	_, err := work.ReadMetrics(strings.NewReader("up 1\n<html>\n"))
	if err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("with a bad line: %v", err)
	}
}

func TestLists(t *testing.T) {
	bySize, byCount := read(t, metrics), read(t, `apiserver_storage_objects{resource="secrets"} 250`)
	const exact = "resourceVersion=5&resourceVersionMatch=Exact"
	for _, test := range []struct {
		verb, query          string
		cap, bySize, byCount int
	}{
		{"list", "", 0, 10, 3},
		{"list", "", 2, 2, 2},
		{"list", "limit=50", 0, 3, 3},
		{"list", "limit=x", 0, 100, 10},
		{"list", exact, 0, 50, 5},
		{"list", "continue=a&limit=50", 0, 3, 1},
		{"list", "resourceVersion=5&limit=60&labelSelector=a", 0, 25, 4},
		{"list", "fieldSelector=metadata.name%3Da", 0, 1, 1},
		{"watch", "resourceVersion=0", 0, 10, 3},
		{"watch", "resourceVersion=5", 0, 1, 1},
		{"watch", "resourceVersion=5&sendInitialEvents=true", 0, 10, 3},
		{"deletecollection", "", 0, 1, 1},
	} {
		r := request(test.verb, "secrets", "a", "", test.query)
		a, b := bySize.Estimate(r, test.cap), byCount.Estimate(r, test.cap)
		if a.Seats != test.bySize || b.Seats != test.byCount {
			t.Errorf("%+v: got %+v and %+v", test, a, b)
		}
	}
	for target, want := range map[string]work.Estimate{
		"deployments.apps": {Seats: 100}, "pods": {Seats: 1, Guessed: true}, "pods.metrics.k8s.io": {Seats: 1},
	} {
		if got := bySize.Estimate(request("list", target, "", "", exact), 0); got != want {
			t.Errorf("%s: got %+v", target, got)
		}
	}
}

func TestWrites(t *testing.T) {
	for _, test := range []struct {
		target        string
		watchers, cap int
		want          work.Estimate
	}{
		{"pods", work.UnknownWatchers, 0, work.Estimate{Seats: 1, Guessed: true}},
		{"pods", 9, 0, work.Estimate{Seats: 1}},
		{"events", 25, 0, work.Estimate{Seats: 1, FinalSeats: 3, Linger: 5 * time.Millisecond}},
		{"pods", 40, 2, work.Estimate{Seats: 1, FinalSeats: 2, Linger: 10 * time.Millisecond}},
		{"pods", 300, 0, work.Estimate{Seats: 1, FinalSeats: 10, Linger: 15 * time.Millisecond}},
		{"serviceaccounts/token", 300, 0, work.Estimate{Seats: 1}},
	} {
		r := request("create", test.target, "a", "", "")
		r.Watchers = test.watchers
		if got := (work.Storage{}).Estimate(r, test.cap); got != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestWatches(t *testing.T) {
	var w work.Watches
	w.Open(request("watch", "pods", "", "", ""))
	w.Open(request("watch", "pods", "", "", "fieldSelector=spec.nodeName%3Dn1"))
	w.Open(request("watch", "pods", "a", "", ""))
	w.Open(request("watch", "pods", "a", "", "fieldSelector=metadata.name%3Dp"))
	w.Open(request("watch", "pods", "b", "", ""))
	w.Close(request("watch", "pods", "b", "", ""))
	for write, want := range map[*work.Request]int{
		request("patch", "pods/status", "a", "p", ""):   3,
		request("create", "pods/binding", "a", "p", ""): 3,
		request("create", "pods", "a", "p", ""):         2,
		request("patch", "pods", "b", "p", ""):          1,
		request("patch", "secrets", "a", "p", ""):       0,
	} {
		if got := w.Count(write); got != want {
			t.Errorf("%+v: got %d, want %d", write, got, want)
		}
	}
}

func TestAmountsRoundHalfAwayFromZero(t *testing.T) {
	for d, want := range map[time.Duration]work.Amount{0: 0, 4: 0, 5: 1, 14: 1, 25: 3, -4: 0, -5: -1, -25: -3} {
		if got := work.Of(1, d); got != want {
			t.Errorf("%v: got %d, want %d", d, got, want)
		}
	}
}
