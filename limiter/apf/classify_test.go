package apf_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/engine"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// A row has the attributes of one sender.
type row map[string]string

func sendersOf(rows ...row) *limiter.Senders {
	senders := &limiter.Senders{Count: len(rows), Columns: map[string]limiter.Column{}}
	for _, attribute := range apf.Attributes() {
		var column limiter.Column
		for _, r := range rows {
			id := int32(limiter.Unset)
			if value, ok := r[attribute]; ok {
				id = int32(len(column.Values))
				column.Values = append(column.Values, value)
			}
			column.IDs = append(column.IDs, id)
		}
		senders.Columns[attribute] = column
	}
	return senders
}

func load(t *testing.T, text string, seats int) *config.Config {
	t.Helper()
	objects, err := config.Read([]byte(text))
	must(t, err)
	c, err := config.New(objects, seats)
	must(t, err)
	return c
}

func classify(t *testing.T, c *config.Config, server apf.Server, rows ...row) []engine.Class {
	t.Helper()
	classes, err := apf.Classify(c, sendersOf(rows...), server)
	must(t, err)
	return classes
}

func names(c *config.Config, class engine.Class) (schema, level string) {
	if class.Level == engine.Bypass {
		return "", ""
	}
	return c.Schemas[class.Schema].Name, c.Levels[class.Level].Name
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const custom = `
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchemaList
items:
- metadata: {name: skipped}
  spec:
    priorityLevelConfiguration: {name: absent}
    rules:
    - subjects: [{kind: User, user: {name: "*"}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"]}]
- metadata: {name: shop}
  spec:
    priorityLevelConfiguration: {name: system}
    distinguisherMethod: {type: ByNamespace}
    rules:
    - subjects:
      - {kind: ServiceAccount, serviceAccount: {namespace: shop, name: "*"}}
      - {kind: Group, group: {name: buyers}}
      - {kind: User, user: {name: "b*"}}
      resourceRules:
      - {verbs: [get, list], apiGroups: ["", apps], resources: [pods, deployments/scale], namespaces: ["*"]}
      nonResourceRules: [{verbs: [get], nonResourceURLs: [/apis, /openapi/*]}]
- metadata: {name: ada}
  spec:
    priorityLevelConfiguration: {name: catch-all}
    rules:
    - subjects: [{kind: User, user: {name: ada}}]
      resourceRules: [{verbs: [list], apiGroups: [""], resources: [pods], namespaces: [x], clusterScope: true}]
`

func TestSchemas(t *testing.T) {
	c := load(t, custom, 600)
	const cart = "system:serviceaccount:shop:cart"
	for _, test := range [][6]string{
		{cart, "", "list", "pods", "x", "shop"},
		{cart, "", "LIST", " pods", "x", "shop"},
		{cart, "", "list", "pods", "", "service-accounts"},
		{cart, "", "get", "pods/status", "x", "service-accounts"},
		{cart, "", "get", "deployments.apps/scale", "x", "shop"},
		{cart, "", "get", "deployments.example.com/scale", "x", "service-accounts"},
		{cart, "", "get", "/apis/apps/v1", "", "shop"},
		{cart, "", "get", "/apisx", "", "service-accounts"},
		{cart, "", "get", "/openapi", "", "service-accounts"},
		{cart, "", "get", "/openapi/v3", "", "shop"},
		{"system:serviceaccount:shop2:cart", "", "list", "pods", "x", "service-accounts"},
		{"bob", "", "list", "pods", "x", "global-default"},
		{"bob", "staff; buyers", "list", "pods", "x", "shop"},
		{"ada", "buyers", "list", "pods", "x", "ada"}, // equal precedence goes by name
		{"ada", "buyers", "list", "pods", "y", "shop"},
		{"ada", "", "list", "pods", "", "ada"},
		{"root", "system:masters", "delete", "nodes", "", "exempt"},
		{"system:anonymous", "", "get", "/healthz", "", "probes"},
		{"system:node:n1", "", "patch", "nodes/status", "", "system-node-high"},
		{"", "", "", "", "", "global-default"},
		{"bob", "", "get", "pods/log", "x", ""},
		{"bob", "", "get", "/debug/pprof/heap", "", ""},
	} {
		r := row{"user": test[0], "groups": test[1], "verb": test[2], "resource": test[3], "namespace": test[4]}
		if got, _ := names(c, classify(t, c, apf.Server{}, r)[0]); got != test[5] {
			t.Errorf("%q: got %q", test, got)
		}
	}
}

func TestFlows(t *testing.T) {
	from := func(user, groups, namespace string) row {
		return row{"user": user, "groups": groups, "verb": "get", "resource": "pods", "namespace": namespace}
	}
	got := classify(t, load(t, custom, 600), apf.Server{},
		from("a", "buyers", "x"), from("b", "buyers", "x"), from("a", "buyers", "y"),
		from("a", "", "x"), from("a", "", "y"), from("b", "", "x"))
	if got[0].Flow != got[1].Flow || got[0].Flow == got[2].Flow {
		t.Errorf("shop should have a flow for each namespace: %+v", got[:3])
	}
	if got[3].Flow != got[4].Flow || got[3].Flow == got[5].Flow {
		t.Errorf("global-default should have a flow for each user: %+v", got[3:])
	}
}

func TestWaitLimit(t *testing.T) {
	for _, test := range []struct {
		verb, query  string
		server, want time.Duration
	}{
		{"get", "", 0, 15 * time.Second},
		{"get", "timeout=10s", 0, 2500 * time.Millisecond},
		{"get", "timeout=5m", 0, 15 * time.Second},
		{"get", "timeout=0s", 0, 15 * time.Second},
		{"watch", "timeout=10s", 0, 15 * time.Second},
		{"get", "", time.Hour, time.Minute},
	} {
		r := row{"verb": test.verb, "query": test.query}
		got := classify(t, load(t, "", 600), apf.Server{RequestTimeout: test.server}, r)[0]
		if got.WaitLimit != test.want {
			t.Errorf("%+v: got %v", test, got.WaitLimit)
		}
	}
}

func TestReduceKeepsTheClass(t *testing.T) {
	c := load(t, "", 6000)
	var server apf.Server
	server.Storage.Resources = map[string]work.Objects{"pods": {Count: 999, MeanBytes: 5000}}
	parts := []string{
		"", "limit=50", "limit=x", "resourceVersion=0", "resourceVersion=77", "resourceVersionMatch=Exact",
		"continue=abc", "continue=", "labelSelector=a", "fieldSelector=a%3Db", "fieldSelector=metadata.name%3Dp",
		"timeout=2s", "sendInitialEvents=true", "timeoutSeconds=433", "timeoutSeconds=x",
	}
	for _, verb := range []string{"get", "list", "watch", "patch"} {
		for i := range 2 * len(parts) * len(parts) * len(parts) {
			n := len(parts)
			name, query := []string{"", "p"}[i/n/n/n], parts[i%n]+"&"+parts[i/n%n]+"&"+parts[i/n/n%n]
			short := apf.Reduce(verb, name, query)
			got := classify(t, c, server,
				row{"verb": verb, "resource": "pods", "name": name, "query": query},
				row{"verb": verb, "resource": "pods", "query": short})
			if got[0] != got[1] || strings.Contains(short, "77") || strings.Contains(short, "433") {
				t.Fatalf("%s %q %q became %q: %+v", verb, name, query, short, got)
			}
		}
	}
}

func TestStatedSeats(t *testing.T) {
	c := load(t, "", 600)
	got := classify(t, c, apf.Server{}, row{"verb": "list", "seats": "30.0"}, row{"verb": "list", "seats": ""})
	if got[0].Work != (work.Estimate{Seats: 30}) || got[1].Work != (work.Estimate{Seats: 1, Guessed: true}) {
		t.Errorf("got %+v", got)
	}
	for _, bad := range []string{"0", "-1", "1.5", "NaN", "1e99", "many"} {
		if _, err := apf.Classify(c, sendersOf(row{"seats": bad}), apf.Server{}); err == nil ||
			!strings.Contains(err.Error(), bad) {
			t.Errorf("seats of %s: got %v", bad, err)
		}
	}
}
