package kuadrant

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func limits(names ...string) string {
	return "limits: {" + strings.Join(names, ": {"+oneRate+"}, ") + ": {" + oneRate + "}}"
}

func on(target, metadata, rules string) string {
	return document(policy.RequestKind, metadata, target, rules)
}

func TestWhichPolicyWins(t *testing.T) {
	const old, recent = ", creationTimestamp: 2025-01-01T00:00:00Z", ", creationTimestamp: 2026-01-01T00:00:00Z"
	route := on("HTTPRoute/api", "route", limits("a", "b"))
	for name, c := range map[string]struct{ policies, want string }{
		"a route beats a default": {on("Gateway/edge", "gateway", limits("b", "c")) + route, "route.a route.b"},
		"merged defaults fill in": {on("Gateway/edge", "gateway",
			"defaults: {strategy: merge, "+limits("b", "c")+"}") + route, "gateway.c route.a route.b"},
		"an override beats a route": {on("Gateway/edge", "gateway", "overrides: {"+limits("b", "c")+"}") + route,
			"gateway.b gateway.c"},
		"merged overrides replace": {on("Gateway/edge", "gateway",
			"overrides: {strategy: merge, "+limits("b", "c")+"}") + route, "gateway.b gateway.c route.a"},
		"the later mode is no matter": {on("Gateway/edge", "gateway", limits("c")) +
			on("HTTPRoute/api", "route", "defaults: {strategy: merge, "+limits("a")+"}"), "route.a"},
		"a rule beats its route":   {on("HTTPRoute/api/get", "rule", limits("c")) + route, "rule.c"},
		"a route beats a listener": {on("Gateway/edge/https", "listener", limits("c")) + route, "route.a route.b"},
		"the newer plain policy": {on("HTTPRoute/api", "x"+recent, limits("a")) +
			on("HTTPRoute/api", "y"+old, limits("b")), "x.a"},
		"the older override": {on("HTTPRoute/api", "x"+recent, "overrides: {"+limits("a")+"}") +
			on("HTTPRoute/api", "y"+old, "overrides: {"+limits("b")+"}"), "y.b"},
		"a tie goes by name": {on("HTTPRoute/api", "y"+old, limits("b")) +
			on("HTTPRoute/api", "x"+old, limits("a")), "y.b"},
		"one not yet applied is new": {on("HTTPRoute/api", "x", limits("a")) +
			on("HTTPRoute/api", "y"+recent, limits("b")), "x.a"},
		"a null limit cancels nothing": {on("Gateway/edge", "gateway",
			"defaults: {strategy: merge, "+limits("a")+"}") +
			on("HTTPRoute/api", "route", "limits: {a: null, b: {"+oneRate+"}}"), "gateway.a route.b"},
		"the kinds never merge": {document(policy.TokenKind, "gateway", "Gateway/edge",
			"overrides: {"+limits("a")+"}") + route, "gateway.a route.a route.b"},
	} {
		p := mustRead(t, c.policies)
		written, err := p.YAML()
		if err != nil {
			t.Fatal(err)
		}
		for _, p := range []*Policies{p, mustRead(t, string(written))} {
			var got []string
			for _, l := range mustBind(t, p, sendersOf(p, "")).Limits {
				got = append(got, strings.TrimPrefix(l.Source, "default/")+"."+strings.Split(l.Name, "#")[0])
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%s: got %v, want %s", name, got, c.want)
			}
		}
	}
}

func TestPaths(t *testing.T) {
	p := mustRead(t, on("Gateway/edge", "gateway", limits("all"))+on("Gateway/edge/admin", "listener", limits("admin"))+
		on("HTTPRoute/chat", "chat", limits("all"))+on("HTTPRoute/embed/bulk", "bulk", limits("bulk")))
	senders := [][2]string{
		{"listener=web route=a", "all#2[route a]"},
		{"listener=web route=b gateway=default/edge", "all#2[route b]"},
		{"listener=web route=embed route.rule=one", "all#2[route embed]"},
		{"listener=web route=default/embed route.rule=two", "all#2[route embed]"},
		{"Listener=web ROUTE=b", "all#2[route b]"},
		{"route=a", "admin"},
		{"route=embed", "bulk"},
		{"route=chat gateway=other", "all"},
		{"route=other/chat gateway=other", ""},
	}
	var attributes []string
	for _, s := range senders {
		attributes = append(attributes, s[0])
	}
	binding := mustBind(t, p, sendersOf(p, attributes...))
	for i, s := range senders {
		if got := standing(binding, i); got != s[1] {
			t.Errorf("%s: got %q, want %q", s[0], got, s[1])
		}
	}
	wantFinding(t, binding, "policy-displaced",
		"default/listener displaces RateLimitPolicy default/gateway on listener admin of Gateway default/edge")
	wantFinding(t, binding, "policy-in-effect", "default/chat takes effect on HTTPRoute default/chat: all.")
	wantFinding(t, mustBind(t, p, sendersOf(p, "route=chat")), "policy-unused",
		"default/bulk (on rule bulk of HTTPRoute default/embed)")
}

func TestAnUnclearPathIsAnError(t *testing.T) {
	for _, c := range []struct{ first, second, namespace, attributes, want string }{
		{"HTTPRoute/a", "HTTPRoute/b", "default", "", "leaves route unset, which could mean a or b"},
		{"Gateway/a", "Gateway/b", "default", "route=a", "leaves gateway unset"},
		{"Gateway/a/x", "Gateway/a/y", "default", "", "leaves listener unset, which could mean x or y"},
		{"HTTPRoute/a/x", "HTTPRoute/a/y", "default", "route=a", "leaves route.rule unset"},
		{"HTTPRoute/a", "HTTPRoute/a", "other", "route=a", `has the route "a", which could mean default/a or other/a`},
	} {
		p := mustRead(t, on(c.first, "p", limits("a"))+on(c.second, "q, namespace: "+c.namespace, limits("a")))
		if _, err := p.Bind(sendersOf(p, c.attributes)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

const sharedAndFree = "limits: {shared: {" + oneRate + "}, free: {" + oneRate +
	", when: [{predicate: auth.identity.tier == 'free'}], counters: [{expression: auth.identity.userid}]}}"

func TestAFailureSkipsAllRequestLimitsButOneTokenLimit(t *testing.T) {
	for policy, want := range map[string]string{requestPolicy(sharedAndFree): "shared! free!",
		tokenPolicy(sharedAndFree): "shared free!"} {
		p := mustRead(t, policy)
		binding := mustBind(t, p,
			sendersOf(p, "auth.identity.userid=u", "auth.identity.tier=free", "auth.identity.tier=gold"))
		for sender, want := range []string{want + ": auth.identity.tier is missing", want +
			": auth.identity.userid is missing", "shared: "} {
			if cause := failureOf(binding, sender); standing(binding, sender)+": "+cause != want {
				t.Errorf("got %s: %s, want %s", standing(binding, sender), cause, want)
			}
		}
	}
}

func TestATraceLeavesOutALimitOnlyWithNoneOfItsColumns(t *testing.T) {
	p := mustRead(t, requestPolicy(sharedAndFree))
	bind := func(attributes string) *limiter.Binding {
		senders := sendersOf(p, attributes)
		senders.FromTrace = true
		return mustBind(t, p, senders)
	}
	none := bind("request.method=GET")
	if got := fmt.Sprint(standing(none, 0),
		none.Skipped); got != "shared[{free [auth.identity.tier auth.identity.userid]}]" {
		t.Errorf("with no column: got %s", got)
	}
	wantFinding(t, none, "attribute-absent", "pass all other request limits too")
	some := bind("auth.identity.userid=u")
	if got := standing(some, 0); got != "shared! free!" || some.Skipped != nil {
		t.Errorf("with one column: got %s and %v left out", got, some.Skipped)
	}
	wantFinding(t, some, "attribute-absent", "The trace has no auth.identity.tier")
}

func TestATraceNeedNotHaveWhatNoGatewayGives(t *testing.T) {
	for predicate, want := range map[string]string{
		"request.headers['X-Tier'] == 'free'": "shared! a!",
		"request.auth.claims['tier'] == 'a'":  "shared! a!",
		"source.id != 'a'":                    "shared a",
	} {
		p := mustRead(t, requestPolicy(fmt.Sprintf("limits: {shared: {%s}, a: {%[1]s, when: [{predicate: %q}]}}",
			oneRate, predicate)))
		senders := sendersOf(p, "request.headers.x-tier=free")
		senders.FromTrace = true
		if b := mustBind(t, p, senders); standing(b, 0) != want || b.Skipped != nil {
			t.Errorf("%s: got %q with %v left out, want %q", predicate, standing(b, 0), b.Skipped, want)
		}
	}
}

func TestCountersThatLimitadorCannotUse(t *testing.T) {
	for counter, c := range map[string]struct{ want, rule string }{
		"request.method\n":      {"other a!", "counter-white-space"},
		`request.headers["id"]`: {"other! a!", "counter-quote"},
	} {
		p := mustRead(t, on("HTTPRoute/api", "other", limits("other"))+withCounter(counter))
		binding := mustBind(t, p, sendersOf(p, "request.method=GET request.headers.id=1"))
		if got := standing(binding, 0); got != c.want {
			t.Errorf("%q: got %s, want %s", counter, got, c.want)
		}
		wantFinding(t, binding, c.rule, "counter")
	}
}

func TestKeyNamesAreDistinct(t *testing.T) {
	p := mustRead(t, requestPolicy("limits: {a: {"+oneRate+", counters: [{expression: auth.x}, {expression: "+
		"auth.y}]}}"))
	senders := sendersOf(p, "auth.x=a auth.y=b", "auth.x=a auth.y=b", "auth.x=a auth.y=b")
	senders.Columns["auth.x"].Values[1], senders.Columns["auth.y"].Values[2] = "a, c", "c, b"
	if got, want := fmt.Sprintf("%#q", mustBind(t, p, senders).Limits[0].Keys.Names),
		"[`a, b` `\"a, c\", b` `a, \"c, b\"`]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
