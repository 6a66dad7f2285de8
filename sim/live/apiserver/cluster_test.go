package apiserver

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

func writeFile(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func kubeconfigWith(t *testing.T, cluster, user string) string {
	return writeFile(t, "kubeconfig", fmt.Sprintf("apiVersion: v1\nkind: Config\ncurrent-context: lab\n"+
		"contexts: [{name: lab, context: {cluster: c, user: u}}]\n"+
		"clusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n", cluster, user))
}

func fakeCluster(t *testing.T, handler http.HandlerFunc) *Cluster {
	address := fixture.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	})
	return fixture.Must(Connect(kubeconfigWith(t, "server: "+address, "token: hunter2"), ""))
}

func TestConnectNeverUsesTheAmbientContext(t *testing.T) {
	t.Setenv("KUBECONFIG", kubeconfigWith(t, "server: 'https://me:hunter2@cluster.test/prefix'", "token: hunter2"))
	_, err := Connect("", "")
	fixture.WantError(t, err, "--kubeconfig FILE or --context NAME")
	_, err = Connect(writeFile(t, "empty", ""), "")
	fixture.WantError(t, err, "no context is defined")
	_, err = Connect("", "lap")
	fixture.WantError(t, err, `the nearest is "lab"`)
	if c := fixture.Must(
		Connect("", "lab"),
	); c.Server != "https://cluster.test" ||
		c.base != "https://cluster.test/prefix" {
		t.Errorf("server %q, base %q", c.Server, c.base)
	}
}

func TestKubeconfigErrorsKeepItsSecrets(t *testing.T) {
	for _, c := range []struct{ cluster, user, want string }{
		{"server: https://cluster.test", "password: *hunter2", "cannot be read as a kubeconfig"},
		{"server: https://cluster.test", "{token: hunter2}: x", "cannot be read as a kubeconfig"},
		{"server: https://cluster.test", "token: 'hunter2", ": line "},
		{"server: https://cluster.test, proxy-url: 'ftp://me:hunter2@proxy.test'", "", "proxy-url"},
		{"server: 'https://me:hunter2@cluster.test:port'", "", "host must be a URL"},
	} {
		_, err := Connect(kubeconfigWith(t, c.cluster, c.user), "")
		fixture.WantError(t, err, c.want)
	}
	echo := fakeCluster(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 401, `+
			`"message": "no user has hunter2, nor Bearer hunter2-from-a-plugin"}`)
	})
	fixture.WantError(t, echo.CheckPermissions(t.Context()), "HTTP 401 Unauthorized: no user has REDACTED")
}

func TestOnlyALimitsOwn429IsARejection(t *testing.T) {
	for _, c := range []struct {
		status      int
		body, cause string
		refusedBy   []string
	}{
		{429, `{"message":"Too many requests: limit reached on type User for key u"}`, "", []string{"User"}},
		{429, `{"message":"Too many requests: [limit reached on type SourceAndObject for key k, ` +
			`limit reached on type Server for key ]"}`, "", []string{"SourceAndObject", "Server"}},
		{429, "Too many requests, please try again later.", causeFairness, nil},
		{429, "slow down", "HTTP 429 that names no limit", nil},
		{500, "limit reached on type User for key u", "HTTP 500 Internal Server Error", nil},
	} {
		var arrived atomic.Int32
		cluster := fakeCluster(t, func(w http.ResponseWriter, _ *http.Request) {
			arrived.Add(1)
			w.Header().Set("Retry-After", "1")
			http.Error(w, c.body, c.status)
		})
		s := fixture.ScheduleOf(fixture.EvenTraffic(1, 0))
		r := live.Send(t.Context(), s, fixture.Must(NewSandbox(cluster, s)), fixture.Patient)
		got := &r.Records[0]
		if r.Cause(got) != c.cause || (got.Observed == limiter.Rejected) != (c.cause == "") ||
			!slices.Equal(r.Traffic.RejectedBy[got.RejectedBy], c.refusedBy) ||
			arrived.Load() != 1 {
			t.Errorf(
				"%s: got %s, %q, %v after %d requests",
				c.body,
				got.Observed,
				r.Cause(got),
				r.Traffic.RejectedBy,
				arrived.Load(),
			)
		}
	}
}

func TestKeyThatATraceLacksIsNotShared(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]bool{}
	cluster := fakeCluster(t, func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		seen[r.Header.Get("Impersonate-User")] = true
		seen[gjson.GetBytes(fixture.Must(io.ReadAll(r.Body)), "involvedObject.name").Str] = true
	})
	traffic := fixture.EvenTraffic(5, 0, fixture.Attributes{"namespace": "a"})
	traffic.Senders.FromTrace, traffic.Senders.InTrace = true, []string{"namespace"}
	s := fixture.ScheduleOf(traffic)
	if live.Send(t.Context(), s, fixture.Must(NewSandbox(cluster, s)), fixture.Patient); len(seen) != 10 {
		t.Errorf("five events had the users and objects %v", seen)
	}
}

func TestOnlyNamespacesThatSendAreMadeAndNotTooMany(t *testing.T) {
	senders := make([]fixture.Attributes, MaxNamespaces+1)
	for i := range senders {
		senders[i] = fixture.Attributes{"namespace": fmt.Sprint(i)}
	}
	if got := fixture.Must(
		NewSandbox(&Cluster{}, fixture.ScheduleOf(fixture.EvenTraffic(7, 0, senders...))),
	).Namespaces; got != 7 {
		t.Errorf("%d namespaces for seven events", got)
	}
	_, err := NewSandbox(&Cluster{}, fixture.ScheduleOf(fixture.EvenTraffic(len(senders), 0, senders...)))
	fixture.WantError(t, err, "at most 10,000")
}

// Forcing the finalizer would strand whatever a controller had put in the namespace.
func TestWhereAControllerRunsItFinishesTheNamespace(t *testing.T) {
	var lists, deletes atomic.Int32
	cluster := fakeCluster(t, func(w http.ResponseWriter, r *http.Request) {
		switch call := r.Method + " " + r.URL.Path; {
		case call == "GET /api/v1/namespaces" && lists.Add(1) < 3:
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "NamespaceList", "items": [`+
				`{"metadata": {"name": "ratelab-abcdefgh-0", "labels": {%q: "abcdefgh"}}}]}`, runLabel)
		case call == "GET /api/v1/namespaces":
			fmt.Fprint(w, `{"apiVersion": "v1", "kind": "NamespaceList", "items": []}`)
		case call == "DELETE /api/v1/namespaces/ratelab-abcdefgh-0":
			deletes.Add(1)
		case !strings.HasPrefix(call, "GET "):
			t.Errorf("unwanted call %s", call)
		}
	})
	if err := cluster.removeRun(t.Context(), "abcdefgh"); err != nil || deletes.Load() != 1 || lists.Load() != 3 {
		t.Errorf("error %v after %d deletes and %d lists", err, deletes.Load(), lists.Load())
	}
}
