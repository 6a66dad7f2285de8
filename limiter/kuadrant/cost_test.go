package kuadrant

import (
	"cmp"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func TestGrowingValuesAreRefused(t *testing.T) {
	const user, tooLarge = "auth.identity.userid", "limit of 1,000,000 bytes"
	for _, predicate := range []string{
		"[" + user + "]" + strings.Repeat(".map(x, x+x)", 32) + "[0].size() > 0",
		"[[" + user + "]]" + strings.Repeat(".map(x, x+x)", 32) + "[0].exists(x, x == '')",
		"[" + user + "]" + strings.Repeat(".map(x, [x, x])", 32) + " == []",
		"[" + user + "]" + strings.Repeat(".map(x, x.replace('', x))", 8) + "[0] == '' || true",
		"[" + user + "]" + strings.Repeat(".map(x, x.split('').join(x))", 8) + "[0] == ''",
		user + strings.Repeat(".replace('a', 'aaaaaaaaaa')", 12) + " == ''",
	} {
		p := mustRead(t, withPredicate(predicate))
		if _, err := p.Bind(sendersOf(p, user+"=alice")); err == nil || !strings.Contains(err.Error(), tooLarge) {
			t.Errorf("%s: got %v", predicate, err)
		}
	}
}

func TestBoundedFunctionsKeepTheirMeaning(t *testing.T) {
	for counter, want := range map[string]string{
		"request.method.replace('a', 'o')":     "a[bonono]",
		"request.method.replace('a', '', 2)":   "a[bnna]",
		"request.method.replace('a', 'o', -1)": "a[bonono]",
		"request.method.split('n').join('-')":  "a[ba-a-a]",
	} {
		if got := outcomeOf(t, withCounter(counter), "request.method=banana"); got != want {
			t.Errorf("%s: got %q, want %q", counter, got, want)
		}
	}
}

func TestLargeInputsAreNotRefused(t *testing.T) {
	groups := "[" + strings.Repeat(`{"a":[[[[[[[[1]]]]]]]]},`, 3000) + `{"a":2}]`
	if got := outcomeOf(t, withPredicate("auth.identity.groups.map(g, g.a).exists(a, a == 2)"),
		"auth.identity.groups="+groups); got != "a" {
		t.Error(got)
	}
}

func TestLimitsTimesSendersIsBounded(t *testing.T) {
	p := mustRead(t, withPredicate("true"))
	if _, err := newResolver(p.Set,
		&limiter.Senders{Count: maxPairs + 1}).callPlanOf(policy.Path{Route: p.Policies[0].Target}); err == nil {
		t.Error("got no error")
	}
}

func TestFirstFailureEndsTheBinding(t *testing.T) {
	p := mustRead(t, withPredicate("request.size > 5"))
	r := newResolver(p.Set, sendersOf(p, "request.size=big", "request.size=7"))
	if err := cmp.Or(r.findPaths(), r.assignKeys()); err == nil || r.keyTables[0].of[1] >= 0 {
		t.Errorf("got %v, and the key %d for the second sender", err, r.keyTables[0].of[1])
	}
}
