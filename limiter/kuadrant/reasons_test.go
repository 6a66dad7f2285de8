package kuadrant

import (
	"slices"
	"testing"

	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func TestTheFalsePredicateIsNamed(t *testing.T) {
	p := mustRead(t, requestPolicy("limits: {"+limitWhen("a", "request.method == 'POST'", "request.size > 9")+", "+
		limitWhen("b", "request.method == 'PUT'")+"}"))
	senders := sendersOf(p, "request.method=GET", "request.method=POST request.size=1", "request.method=PUT",
		"route=other")
	const want = "For 7 requests, the predicates `request.size > 9` (in a) and `request.method == 'PUT'` (in b) are " +
		"false. " +
		"For 2 requests, the predicates `request.method == 'POST'` (in a) and `request.method == 'PUT'` (in b) are " +
		"false. " +
		"For 1 request, no policy sets a rate on the route."
	if got := mustBind(t, p, senders).WhyUncovered([]int64{2, 7, 50, 1}); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAReplaySaysWhereReleasedGatewaysDiffer(t *testing.T) {
	p := mustRead(t, tokenPolicy("limits: {"+limitWhen("a", "request.size > 1")+", "+limitWhen("b",
		"request.size < 9")+"}"))
	b := mustBind(t, p, sendersOf(p, "request.size=0", "request.size=5"))
	if got := b.Diagnose([]int64{3, 0}); len(got) > 0 {
		t.Errorf("no request meets both limits, but got %v", got)
	}
	b.Findings = b.Diagnose([]int64{3, 1})
	wantFinding(t, b, "gateway-differs", "a and b both apply to 1 request (25%)")

	p = mustRead(t, withCounter("request.referer"))
	wantFinding(t, mustBind(t, p, sendersOf(p, "")), "gateway-differs", "operator 1.3.0")
}

func TestChanges(t *testing.T) {
	before := mustRead(t, requestPolicy("limits: {"+limitWhen("a", "request.size > 1")+", b: {"+oneRate+"}}"))
	after := mustRead(t, requestPolicy("limits: {a: {rates: [{limit: 2, window: 1m}], "+
		"counters: [{expression: request.host}]}, c: {"+oneRate+"}}"))
	want := []string{
		"the request limit b (1 request/1m) is gone", "a allows 2 requests/1m in place of 1 request/1m",
		"a no longer has the predicate `request.size > 1`", "a now has the counter `request.host`",
		"the request limit c (1 request/1m) is new",
	}
	if got := Kind.Changes(before, after); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if got := Kind.Changes(after, after); len(got) > 0 {
		t.Errorf("a config differs from itself in %q", got)
	}
}

func TestDataExtractionMergesAsOneMoreRule(t *testing.T) {
	const limits = "limits: {a: {" + oneRate + "}}"
	extraction := func(pointer string) string {
		return "dataExtraction: {response: {totalTokens: [" + pointer +
			"]}}, "
	}
	for _, c := range []struct{ gateway, route, want string }{
		{"defaults: {" + extraction("/g"), "", openAIPointer},
		{"defaults: {strategy: merge, " + extraction("/g"), "", "/g"},
		{"defaults: {strategy: merge, " + extraction("/g"), extraction("/r"), "/r"},
		{"defaults: {strategy: merge, " + extraction("/g"), "dataExtraction: {}, ", openAIPointer},
		{"overrides: {strategy: merge, " + extraction("/g"), extraction("/r"), "/g"},
		{"overrides: {", extraction("/r"), openAIPointer},
	} {
		p := mustRead(t, document(policy.TokenKind, "g", "Gateway/edge", c.gateway+limits+"}")+
			tokenPolicy("defaults: {"+c.route+limits+"}"))
		if got := mustBind(t, p, sendersOf(p, "")).Usage.Pointers(0); got[0] != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
