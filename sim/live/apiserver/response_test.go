package apiserver

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

func TestKubeconfigThatImpersonatesIsRefusedAtOnce(t *testing.T) {
	address := fixture.Serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) })
	for _, user := range []string{"as: al", "as: al, as-groups: [ops]", "as: al, as-uid: '1'", "as-groups: [ops]"} {
		cluster, err := Connect(kubeconfigWith(t, "server: "+address, "token: hunter2, "+user), "")
		if err == nil {
			_, err = NewSandbox(cluster, fixture.ScheduleOf(fixture.EvenTraffic(1, 0)))
		}
		fixture.WantError(t, err, "impersonat")
	}
}

func TestAnyResponseTakesBoundedMemoryAndTime(t *testing.T) {
	type response = fixture.Response
	const created, notAnObject = "HTTP/1.1 201 Created\r\nContent-Type: application/json\r\n\r\n", "a Kubernetes object"
	const status = "HTTP/1.1 403 No\r\nContent-Type: application/json\r\n\r\n" +
		`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403, "message": "`
	block := strings.Repeat("[", 64<<10)
	elsewhere := fixture.Serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for name, c := range map[string]struct {
		response    response
		setUp, load string // the error of a call before the load, and the cause of a failure in it
	}{
		"endless body": {response{Start: created, Repeated: block, Times: fixture.Endless}, notAnObject, ""},
		"endless 429": {
			response{Start: "HTTP/1.1 429 No\r\n\r\n", Repeated: block, Times: fixture.Endless},
			"", "HTTP 429 that names no limit", // set-up would wait for this server
		},
		"endless header": {
			response{Start: "HTTP/1.1 200 OK\r\nA: ", Repeated: block, Times: fixture.Endless},
			"headers exceeded", "response headers too large",
		},
		"upgrade": {
			response{Start: "HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n"},
			notAnObject, "HTTP 101 Switching Protocols",
		},
		"redirect": {
			response{Start: "HTTP/1.1 307 Go\r\nContent-Length: 0\r\nLocation: " + elsewhere + "\r\n\r\n"},
			"redirects are not followed", "HTTP 307 (redirects are not followed)",
		},
		"echo": {response{Start: created + `{"token": "hunter2"}`, HangUp: true}, notAnObject, ""},
		"long message": {
			response{Start: status, Repeated: block, Times: 4, End: `"}`, HangUp: true}, "[[[...", "HTTP 403 Forbidden",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := fixture.Must(Connect(kubeconfigWith(t, "server: "+c.response.Serve(t), "token: hunter2"), ""))
			schedule := fixture.ScheduleOf(fixture.EvenTraffic(1, 0))
			allocated := fixture.Allocated(func() {
				if c.setUp != "" {
					fixture.WantError(t, cluster.CheckPermissions(t.Context()), c.setUp)
				}
				r := live.Send(t.Context(), schedule, fixture.Must(NewSandbox(cluster, schedule)), fixture.Patient)
				if got := &r.Records[0]; r.Cause(got) != c.load || got.Latency >= fixture.Patient.Timeout {
					t.Errorf("got %q after %s, want %q", r.Cause(got), got.Latency, c.load)
				}
			})
			if allocated > 32*maxResponseBytes {
				t.Errorf("allocated %d bytes", allocated)
			}
		})
	}
}

func TestNamespacesAreListedInPagesThatMustEnd(t *testing.T) {
	const page = `{"apiVersion": "v1", "kind": "NamespaceList", "metadata": {"continue": %q}, "items": [` +
		`{"metadata": {"name": "ratelab-abcdefgh-%d", "labels": {"ratelab/load": "abcdefgh"}}}]}`
	three := fakeCluster(t, func(w http.ResponseWriter, r *http.Request) {
		token := r.URL.Query().Get("continue")
		fmt.Fprintf(w, page, map[string]string{"": "a", "a": "bb"}[token], len(token))
	})
	if runs, err := three.runs(t.Context(), runLabel); err != nil || len(runs["abcdefgh"].namespaces) != 3 {
		t.Errorf("found %v, error %v", runs, err)
	}
	endless := fakeCluster(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, page, "more", 0) })
	_, err := endless.Cleanup(t.Context())
	fixture.WantError(t, err, "had not ended")
}

func TestSetUpWaitsOutABusyServer(t *testing.T) {
	var arrived atomic.Int32
	cluster := fakeCluster(t, func(w http.ResponseWriter, _ *http.Request) {
		if arrived.Add(1) < 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(
			w,
			`{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": {"allowed": true}}`,
		)
	})
	if allowed, err := cluster.allows(t.Context(), toLoad[0]); !allowed || err != nil {
		t.Errorf("allowed %t, error %v", allowed, err)
	}
}
