package kuadrant

import (
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func TestWith(t *testing.T) {
	p := mustRead(t, tokenPolicy("limits: {v1.free: {"+oneRate+"}, two: {rates: [{limit: 5, window: 1s}, {limit: 60, "+
		"window: 1m}]}}")+
		document(policy.TokenKind, "a-loser", "HTTPRoute/api", limits("two"))+on("HTTPRoute/api", "requests",
		limits("two")))
	terms := func(p limiter.Policy) string {
		var all []string
		for _, s := range p.Settings() {
			all = append(all, s.Name+": "+s.Terms)
		}
		return strings.Join(all, "; ")
	}
	for path, want := range map[string]string{
		"v1.free.limit":    "v1.free: 7,000 tokens/1m; two: 5 tokens/1s, 60/1m; two#2: 1 request/1m",
		"v1.free.1m.limit": "v1.free: 7,000 tokens/1m;",
		"two.60s.limit":    "v1.free: 1 token/1m; two: 5 tokens/1s, 7,000/1m;",
		"two#2.limit":      "two#2: 7,000 requests/1m",
		"two.limit":        "use two.1s.limit or two.1m.limit",
		"two.1h.limit":     "use two.1s.limit or two.1m.limit",
		"v1.free.qps":      "use v1.free.limit",
		"v1.free":          "use v1.free.limit",
		"gold.limit":       "use v1.free.limit, two.1s.limit, two.1m.limit or two#2.limit",
		"two#3.limit":      "displaced",
	} {
		var got string
		if changed, err := p.With(path, 7000); err != nil {
			got = err.Error()
		} else {
			got = terms(changed)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if _, err := p.With("v1.free.limit", -1); err == nil {
		t.Error("a negative limit was taken")
	}
}

func TestCopiesShareKeysButNotIDs(t *testing.T) {
	p := mustRead(t, requestPolicy(sharedAndFree))
	changed, err := p.With("free.limit", 2)
	if err != nil {
		t.Fatal(err)
	}
	senders := sendersOf(p, "auth.identity.tier=free auth.identity.userid=u")
	before, after, again := mustBind(t, p, senders), mustBind(t, changed, senders), mustBind(t, p, senders)
	if before.Limits[1].Keys != after.Limits[1].Keys || before.Groups[0].ID == after.Groups[0].ID ||
		before.Groups[0].ID != again.Groups[0].ID {
		t.Errorf("got the IDs %q, %q and %q", before.Groups[0].ID, after.Groups[0].ID, again.Groups[0].ID)
	}
	other := mustRead(t, requestPolicy(strings.Replace(sharedAndFree, "'free'", "'gold'", 1)))
	if mustBind(t, other, senders).Groups[0].ID == before.Groups[0].ID {
		t.Error("policies that differ in a predicate share an ID")
	}
}

func TestYAMLChangesOneNumberAndDropsWhatAServerSets(t *testing.T) {
	p := mustRead(t, `apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata:
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
  labels: {team: "on"}
  creationTimestamp: "2026-01-01T00:00:00Z"
  name: p
  resourceVersion: "7"
  uid: 1-2
spec:
  targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: edge}
  overrides:
    limits:
      a: &a {rates: [{limit: 1, window: 1m}]} # one a minute
      b: *a
status: {observedGeneration: 1}
`)
	changed, err := p.With("b.limit", 2)
	if err != nil {
		t.Fatal(err)
	}
	const want = `apiVersion: kuadrant.io/v1
kind: RateLimitPolicy
metadata:
  labels:
    team: "on"
  name: p
spec:
  targetRef:
    group: gateway.networking.k8s.io
    kind: Gateway
    name: edge
  overrides:
    limits:
      a:
        rates:
          - limit: 1
            window: 1m
      b:
        rates:
          - limit: 2
            window: 1m
`
	if got, err := changed.(*Policies).YAML(); string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestWhatIsRead(t *testing.T) {
	p := mustRead(t, withPredicate("request.url_path == '/' && 'x' in request.headers && has(auth.identity.org)"))
	for attribute, want := range map[string][2]bool{
		"request.url_path": {true, true}, "request.path": {true, true}, "request.headers.X": {true, true},
		"auth.identity.org": {true, true}, "route": {true, true},
		"request.headers.y": {false, true}, "auth.identity.organ": {false, true}, "gateway": {false, true},
		"route.rule": {false, true},
		"request.id": {}, "namespace": {}, "request": {},
	} {
		if got := [2]bool{p.Reads(attribute), Kind.CanRead(attribute)}; got != want {
			t.Errorf("%s: Reads and CanRead are %v, want %v", attribute, got, want)
		}
	}
	if want := []string{"auth.identity.org", "request.headers.x", "request.url_path"}; !slices.Equal(p.Attributes(),
		want) {
		t.Errorf("got the attributes %v, want %v", p.Attributes(), want)
	}
}

func TestSummary(t *testing.T) {
	p := mustRead(t, on("Gateway/edge", "org", "overrides: {strategy: merge, "+limits("a")+"}")+on("HTTPRoute/api",
		"team", limits("a", "b")))
	want := []string{
		"RateLimitPolicy default/org takes effect on Gateway default/edge, counted for each route: a.",
		"RateLimitPolicy default/team takes effect on HTTPRoute default/api: b.",
		"default/org displaces a of RateLimitPolicy default/team on HTTPRoute default/api (overrides on Gateway " +
			"default/edge win).",
	}
	if got := p.Summary(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
