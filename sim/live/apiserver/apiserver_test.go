package apiserver

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
	"github.com/ratelab/ratelab/sim/live/livetest"
	"github.com/ratelab/ratelab/sim/tally"
)

// The rates are low, so that a busy machine's delays are worth few tokens.
var realLimits = eventlimit.Policy{
	{Type: eventlimit.Server, QPS: 2, Burst: 1200},
	{Type: eventlimit.Namespace, QPS: 5, Burst: 30},
	{Type: eventlimit.User, QPS: 4, Burst: 25},
	{Type: eventlimit.SourceAndObject, QPS: 2, Burst: 15},
}

// realServer is a kube-apiserver with no controller-manager, and two users of it.
type realServer struct {
	admin, tester *Cluster // the tester has only the guide's ClusterRole
}

func TestRealAPIServer(t *testing.T) {
	t.Parallel()
	admission := "apiVersion: apiserver.config.k8s.io/v1\nkind: AdmissionConfiguration\n" +
		"plugins:\n- name: EventRateLimit\n  configuration:\n" +
		"    apiVersion: eventratelimit.admission.k8s.io/v1alpha1\n    kind: Configuration\n    limits: " + string(
		fixture.Must(yaml.YAMLToJSON(fixture.Must(yaml.Marshal(realLimits)))),
	)
	certificate, key := clientCertificate("holder", "system:masters")
	server := fixture.Must(
		livetest.StartAPIServer(
			t,
			writeFile(t, "admission.yaml", admission),
			"--client-ca-file="+writeFile(t, "ca.crt", string(certificate)),
		),
	)
	config := fixture.Must(clientcmd.LoadFromFile(server.Kubeconfig))
	s, accounts := realServer{
		admin: fixture.Must(Connect(server.Kubeconfig, "")),
	}, namespacePath(
		"default",
	)+"/serviceaccounts"
	s.mustCreate(t, accounts, "metadata: {name: tester}")
	askForToken := rawCall{method: http.MethodPost, path: accounts + "/tester/token", body: "{}"}
	config.AuthInfos["admin"].Token = fixture.Must(s.admin.raw(t.Context(), askForToken)).Get("status.token").
		Str
	s.tester = fixture.Must(Connect(writeFile(t, "kubeconfig", string(fixture.Must(clientcmd.Write(*config)))), ""))

	t.Run("the guide's role is needed and enough", s.testRole)
	t.Run("the guide's Job is valid", s.testJob)
	t.Run("cleanup takes only dead runs", s.testCleanup) // its watch outlasts the refill of what it spends
	t.Run("the prediction holds", s.testPrediction)
	t.Run("a certificate and a plugin sign in", func(t *testing.T) { testSignIn(t, config, certificate, key) })
	t.Run("priority and fairness is a failure", s.testFairness)
}

func (s realServer) create(t *testing.T, path, manifest string) error {
	_, err := s.admin.raw(
		t.Context(),
		rawCall{method: http.MethodPost, path: path, body: string(fixture.Must(yaml.YAMLToJSON([]byte(manifest))))},
	)
	return err
}

func (s realServer) mustCreate(t *testing.T, path, manifest string) {
	t.Helper()
	if err := s.create(t, path, manifest); err != nil {
		t.Fatal(err)
	}
}

// inventory names every object of the kinds that a load makes.
func (s realServer) inventory(t *testing.T) (names []string) {
	const rbac = "/apis/" + rbacGroup + "/v1/"
	for _, path := range []string{"/api/v1/namespaces", "/api/v1/events", rbac + "roles", rbac + "rolebindings"} {
		list := fixture.Must(s.admin.raw(t.Context(), rawCall{method: http.MethodGet, path: path}))
		for _, item := range list.Get("items.#.metadata").Array() {
			names = append(names, path+"/"+item.Get("namespace").Str+"/"+item.Get("name").Str)
		}
	}
	return names
}

func (s realServer) build(t *testing.T, schedule *live.Schedule) *Sandbox {
	t.Helper()
	sandbox := fixture.Must(NewSandbox(s.admin, schedule))
	err := sandbox.Build(t.Context())
	if t.Cleanup(sandbox.stopHeartbeat); err != nil {
		t.Fatal(err)
	}
	return sandbox
}

func example(name string) string {
	return string(fixture.Must(os.ReadFile("../../../docs/examples/" + name)))
}

func (s realServer) testRole(t *testing.T) {
	fixture.WantError(t, s.tester.CheckPermissions(t.Context()), "may not: create namespaces, ")
	s.mustCreate(t, "/apis/"+rbacGroup+"/v1/clusterroles?fieldValidation=Strict", example("load-rbac.yaml"))
	s.mustCreate(
		t,
		"/apis/"+rbacGroup+"/v1/clusterrolebindings",
		"{metadata: {name: tester}, roleRef: {kind: ClusterRole, name: ratelab-load}, "+
			"subjects: [{kind: ServiceAccount, namespace: default, name: tester}]}",
	)
	for tries := 0; s.tester.CheckPermissions(t.Context()) != nil; tries++ {
		if time.Sleep(100 * time.Millisecond); tries == 100 {
			t.Fatal(s.tester.CheckPermissions(t.Context()))
		}
	}
	before := s.inventory(t)
	sandbox := fixture.Must(NewSandbox(s.tester, fixture.ScheduleOf(fixture.EvenTraffic(1, 0))))
	if err := sandbox.Build(t.Context()); err != nil {
		t.Error(err)
	}
	user, own := sandbox.user(0), namespacePath(sandbox.namespace(0))
	for _, beyond := range []rawCall{
		{method: http.MethodGet, path: own + "/events", as: user},
		{method: http.MethodPost, path: own + "/secrets", body: "{}", as: user},
		{method: http.MethodPost, path: namespacePath("default") + "/events", body: "{}", as: user},
	} {
		_, err := s.admin.raw(t.Context(), beyond)
		fixture.WantError(t, err, "403 Forbidden")
	}
	if err := sandbox.Remove(t.Context()); err != nil || !slices.Equal(s.inventory(t), before) {
		t.Errorf("error %v; left %v", err, s.inventory(t))
	}
}

func (s realServer) testJob(t *testing.T) {
	const path = "/apis/batch/v1/namespaces/default/jobs?dryRun=All&fieldValidation=Strict"
	s.mustCreate(t, path, example("load-job.yaml"))
	fixture.WantError(
		t,
		s.create(t, path, strings.Replace(example("load-job.yaml"), "Indexed", "NonIndexed", 1)),
		"requires indexed completion mode",
	)
}

// mixedTraffic overruns each keyed limit with a group of its own, under names
// that no server would take. With its quiet senders, it drains the Server bucket near the end.
func mixedTraffic() *sim.Traffic {
	var senders []fixture.Attributes
	for i := range 20 {
		n, own := fmt.Sprint(i), fmt.Sprint("ns-", i%10)
		senders = append(
			senders,
			fixture.Attributes{"user": "a" + n, "object.name": "a" + n}, // no namespace, which is one key
			fixture.Attributes{"namespace": own, "user": "Ünï/\n code", "object.name": "b" + n},
			// One key from different namespaces, and from parts that only join alike.
			fixture.Attributes{
				"namespace":        "Not A Name " + n,
				"user":             "c" + n,
				"object.namespace": "",
				"source.component": "kubelet"[:i%7],
				"source.host":      "kubelet"[i%7:],
			},
			fixture.Attributes{"namespace": "Not A Name " + n, "user": "d" + n, "object.name": "d" + n},
			fixture.Attributes{"namespace": own, "user": "e" + n, "object.name": "e" + n},
		)
	}
	return fixture.EvenTraffic(1500, time.Second/100, senders...)
}

func (s realServer) testPrediction(t *testing.T) {
	before, schedule := s.inventory(t), fixture.ScheduleOf(mixedTraffic())
	sandbox := s.build(t, schedule)
	r := live.Send(t.Context(), schedule, sandbox, fixture.Patient)
	if err := sandbox.Remove(t.Context()); err != nil || !slices.Equal(s.inventory(t), before) {
		t.Errorf("error %v; left %v", err, s.inventory(t))
	}
	if f := r.Stats(); f.Failed > 0 {
		t.Fatalf("failures: %v", f.Causes)
	}
	result := fixture.Predict(t, r, realLimits)
	fixture.WantWithinOnePercent(t, "all four limits", result.Rejected, result.Comparison.Rejected)
	asObserved := []tally.Candidate{{Binding: tally.AsObserved(r.Traffic, eventlimit.Kind, nil)}}
	observed := fixture.Must(tally.Run(t.Context(), r.Traffic, limiter.Faults{}, asObserved))[0]
	if len(observed.Limits) != len(realLimits) {
		t.Errorf("only these limits refused anything: %v", r.Traffic.RejectedBy)
	}
	for _, got := range observed.Limits {
		want := result.Limits[slices.Index(eventlimit.Types, eventlimit.Type(got.Name))].Rejected
		if t.Logf(
			"%s: predicted %d, observed %d",
			got.Name,
			want,
			got.Rejected,
		); max(
			want-got.Rejected,
			got.Rejected-want,
		) > got.Rejected/20 {
			t.Errorf("%s is over 5%% out", got.Name)
		}
	}
	if wrong := fixture.Must(
		realLimits.With("Namespace.qps", 50),
	); len(
		fixture.Predict(t, r, fixture.Must(wrong.With("User.qps", 40))).Comparison.Divergences,
	) == 0 {
		t.Error("a wrong config went unnoticed")
	}
}

// testFairness leaves the server with a seat or so for loads, and so comes last.
func (s realServer) testFairness(t *testing.T) {
	const api = "/apis/flowcontrol.apiserver.k8s.io/v1/"
	schedule := fixture.ScheduleOf(fixture.EvenTraffic(100, 0))
	sandbox := s.build(t, schedule)
	s.mustCreate(
		t,
		api+"prioritylevelconfigurations",
		"{metadata: {name: narrow}, spec: {type: Limited, "+
			"limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}}}",
	)
	s.mustCreate(
		t,
		api+"flowschemas",
		`{metadata: {name: narrow}, spec: {priorityLevelConfiguration: {name: narrow}, rules: [{`+
			`subjects: [{kind: Group, group: {name: "`+Group+`"}}], `+
			`resourceRules: [{verbs: [create], apiGroups: [""], resources: [events], namespaces: ["*"]}]}]}}`,
	)
	// The server takes a moment to learn of the schema.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		r := live.Send(t.Context(), schedule, sandbox, fixture.Patient)
		if slices.ContainsFunc(r.Stats().Causes, func(c live.Cause) bool { return c.Cause == causeFairness }) {
			return
		}
	}
	t.Error("no request failed by priority and fairness")
}

func (s realServer) testCleanup(t *testing.T) {
	s.mustCreate(t, "/api/v1/namespaces", "metadata: {name: ratelab-abcdefgh-0}")
	s.mustCreate(t, "/api/v1/namespaces", "metadata: {name: copied, labels: {"+runLabel+": abcdefgh}}")
	schedule := fixture.ScheduleOf(
		fixture.EvenTraffic(4, 0, fixture.Attributes{"namespace": "a"}, fixture.Attributes{"namespace": "b"}),
	)
	running := s.build(t, schedule)
	before := s.inventory(t)
	crashed := s.build(t, schedule)
	live.Send(t.Context(), schedule, crashed, fixture.Patient)
	crashed.stopHeartbeat()

	found, err := s.tester.Cleanup(t.Context())
	if err != nil || len(found) != 2 || !slices.Contains(found, Leftover{Name: crashed.Name, Namespaces: 2}) ||
		!slices.Contains(found, Leftover{Name: running.Name, Namespaces: 2, Running: true}) {
		t.Errorf("found %v, error %v", found, err)
	}
	if after := s.inventory(t); !slices.Equal(after, before) {
		t.Errorf("before the crashed run: %v\nafter the clean-up: %v", before, after)
	}
}
