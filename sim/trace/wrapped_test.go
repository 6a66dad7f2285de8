package trace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/wrapper/wrappertest"
)

const (
	tooLarge    = `"status":"Failure","message":"etcdserver: request is too large","code":500`
	rejectedFor = `"status":"Failure","message":"limit reached on type Namespace for key ci","code":429`
)

func TestWrappedLogsEqualTheRawOne(t *testing.T) {
	log := logOf(
		logged{id: "tie-1"}, logged{id: "tie-2", status: rejectedFor}, logged{at: time.Second, verb: "get"},
		logged{at: 2 * time.Second, status: tooLarge}, logged{at: 3 * time.Second, status: rejectedFor},
		logged{at: 4 * time.Second, group: "events.k8s.io"},
	) + steady("s", 5, 120)
	raw := mustRead(t, log)
	for _, shape := range wrappertest.Shapes {
		t.Run(shape.Name, func(t *testing.T) {
			traffic := mustRead(t, shape.Wrap(log))
			wantEvents(t, traffic, describe(raw)...)
			if !slices.Equal(traffic.Findings, raw.Findings) || traffic.Replicas != 1 || traffic.Origin != raw.Origin {
				t.Errorf("got %+v", traffic)
			}
		})
	}
}

// Lines that are just as kube-apiserver writes them take shortcuts, raw and in each wrapper. Another first member
// rules out all of those.
func TestShortcutsForUsualLinesChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	var log strings.Builder
	for i := range 600 {
		line := logged{
			at: time.Duration(i+i/500*100_000) * time.Millisecond, name: pick("a", "b", `q"`, "Z"),
			stage: pick("RequestReceived", "", "", "Panic"), verb: pick("create", "patch", "get"),
			resource: pick("events", "pods"), query: pick("", "", "?dryRun=All", "?"+strings.Repeat("x", 400)),
			status: pick("", rejectedFor),
			more: pick("", `,"requestObject":{"kind":"Event","source":{"host":"h`+fmt.Sprint(i%7)+`"}}`,
				`,"requestObject":{"spec":`+strings.TrimSpace(logged{verb: "get"}.String())+`}`),
		}.String()
		line = strings.TrimSuffix(line, "}\n") + pick("", `,"annotations":{"a":"\"}}"}`) + "}\n"
		log.WriteString(strings.Replace(line, "/events", pick("/events", "/events", "/hidden"), 1))
	}
	unusual := strings.ReplaceAll("\n"+log.String(), "\n{", "\n"+`{"first":1,`)[1:]
	wrap := []func(string) string{strings.Clone}
	for _, shape := range wrappertest.Shapes {
		wrap = append(wrap, shape.Wrap)
	}
	events := describe(mustRead(t, unusual))
	for i := range wrap {
		got, want := mustRead(t, wrap[i](log.String())), mustRead(t, wrap[i](unusual))
		wantEvents(t, got, events...)
		if !slices.Equal(got.Notes, want.Notes) || !slices.Equal(got.Findings, want.Findings) {
			t.Errorf("shape %d: got %q and %v, want %q and %v", i-1, got.Notes, got.Findings, want.Notes, want.Findings)
		}
	}
}

func TestARejectedCreateAfterATooLargeOne(t *testing.T) {
	large := logged{status: tooLarge}
	next := logged{at: time.Second, status: rejectedFor}
	for name, c := range map[string]struct {
		log    string
		writes int
	}{
		"straight after":    {logOf(large, next), 4},
		"in two copies":     {logOf(large, next, large, next), 4},
		"only the first":    {logOf(large, next, logged{at: 2 * time.Second, status: rejectedFor}), 5},
		"another sender":    {large.String() + strings.Replace(next.String(), "alice", "bob", 1), 3},
		"a write between":   {logOf(large, logged{at: time.Millisecond}, next), 4},
		"a patch":           {logOf(large, logged{at: time.Second, verb: "patch", status: rejectedFor}), 3},
		"a long time after": {logOf(large, logged{at: time.Minute, status: rejectedFor}), 3},
	} {
		if got := describe(mustRead(t, c.log)); len(got) != c.writes {
			t.Errorf("%s: got %q, want %d writes", name, got, c.writes)
		}
	}
	wantFindings(t, mustRead(t, logOf(large, next)), "too-large-guess")
}

// onNode returns ten creates a second, as oc adm node-logs prints them.
func onNode(node string, from, to int) string {
	return strings.ReplaceAll(steady(node, from, to), `{"kind"`, node+` {"kind"`)
}

func writesByReplica(t *sim.Traffic) []int {
	counts := make([]int, t.Replicas)
	for e := range t.Events {
		counts[e.Replica]++
	}
	return counts
}

func TestWrappersNameReplicas(t *testing.T) {
	var rotated strings.Builder
	for i := range 100 {
		rotated.WriteString(onNode(fmt.Sprint("n", i), i, i+1))
	}
	for name, c := range map[string]struct {
		log  string
		want []int
	}{
		"side by side":      {onNode("a", 0, 5) + onNode("b", 1, 3), []int{50, 20}},
		"one after another": {onNode("b", 0, 5) + onNode("a", 5, 7), []int{70}},
		"both rotate": {
			onNode("a", 0, 2) + onNode("b", 0, 5) + onNode("c", 5, 6) + onNode("d", 2, 9), []int{90, 60},
		},
		"many names": {rotated.String(), []int{1000}},
	} {
		traffic := mustRead(t, c.log)
		if got := writesByReplica(traffic); !slices.Equal(got, c.want) || len(traffic.Findings) > 0 {
			t.Errorf("%s: got %v and %v, want %v", name, got, traffic.Findings, c.want)
		}
	}
	var tooMany strings.Builder
	for i := range sim.MaxReplicas + 1 {
		tooMany.WriteString(onNode(fmt.Sprint("n", i), 0, 1))
	}
	_, err := read(t, tooMany.String(), Options{})
	wantError(t, err, "64 replicas")
}

func TestFoldersNameReplicas(t *testing.T) {
	s3 := wrappertest.Named("s3-export")
	inFolder(t, map[string]string{
		"x/kube-apiserver-audit-a/000000.gz": gzipped(t, s3.Wrap(steady("a", 0, 2))),
		"x/kube-apiserver-audit-a/000001.gz": gzipped(t, s3.Wrap(steady("a", 2, 5))),
		"x/kube-apiserver-audit-b/000000.gz": gzipped(t, s3.Wrap(steady("b", 0, 4))),
		"one.log":                            s3.Wrap(steady("a", 0, 2)),
		"two.log":                            s3.Wrap(steady("b", 0, 3)),
	})
	if got := writesByReplica(mustReadFiles(t, Options{}, "x")); !slices.Equal(got, []int{50, 40}) {
		t.Errorf("got %v", got)
	}
	apart := mustReadFiles(t, Options{PerServer: true}, "one.log", "two.log")
	if got := writesByReplica(apart); !slices.Equal(got, []int{20, 30}) {
		t.Errorf("got %v", got)
	}
	wantFindings(t, mustReadFiles(t, Options{}, "one.log", "two.log"), "files-overlap")
}

func TestWhatAProviderLeftOut(t *testing.T) {
	eks, aks := wrappertest.Named("tail"), wrappertest.Named("aks-storage")
	inDefault := strings.ReplaceAll(steady("a", 0, 1), `"ci"`, `"default"`)
	wantFindings(t, mustRead(t, aks.Wrap(inDefault)), sim.NotLoggedRule)
	wantFindings(t, mustRead(t, strings.Replace(inDefault, "alice", "aksService", 1)), sim.NotLoggedRule)
	wantFindings(t, mustRead(t, eks.Wrap(logOf(logged{group: "events.k8s.io"}))), sim.NotLoggedRule)
	wantFindings(t, mustRead(t, inDefault))

	whole := mustRead(t, aks.Wrap(inDefault+steady("b", 1, 2)))
	wantFindings(t, whole)
	wantNote(t, whole, "but this log has others")

	_, err := read(t, eks.Wrap(logOf(logged{resource: "pods"})), Options{})
	wantError(t, err, "EKS's audit policy logs no writes to core events", "kubectl get events")
	wantFindings(t, mustRead(t, wrappertest.Named("logcli").Wrap(steady("a", 0, 3))), sim.CutShortRule)
}

func TestDamageInAWrapperIsReported(t *testing.T) {
	lines := slices.Collect(strings.Lines(wrappertest.Named("fluentbit").Wrap(steady("a", 0, 1))))
	lines[4] = lines[4][:300] + "\n"
	traffic := mustRead(t, strings.Join(lines, ""))
	wantFindings(t, traffic, "unreadable-lines")
	if got := writesByReplica(traffic); got[0] != 9 || !strings.Contains(traffic.Findings[0].Message, "line 5") {
		t.Errorf("got %v and %v", got, traffic.Findings)
	}
	whole := wrappertest.Named("elastic").Wrap(steady("a", 0, 1))
	_, err := read(t, whole[:len(whole)/2], Options{})
	wantError(t, err, "stdin:1:", "truncated")
}

func TestElasticsAnnotations(t *testing.T) {
	const forbidden = `,"annotations":{"authorization_k8s_io/decision":"forbid"}`
	failed := logged{at: time.Second, status: `"code":500`, more: forbidden}
	if got := describe(mustRead(t, wrappertest.Named("elastic").Wrap(logOf(logged{}, failed)))); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}
