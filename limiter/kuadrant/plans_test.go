package kuadrant

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

const freePlan = `{tier: free, predicate: 'auth.identity.tier == "free"', limits: {daily: 5}}`

func planPolicy(plans ...string) string {
	return document(policy.PlanKind, "p", "HTTPRoute/api", "plans: ["+strings.Join(plans, ", ")+"]")
}

func planFor(tier, predicate string) string {
	return fmt.Sprintf("{tier: %s, predicate: %q, limits: {daily: 1}}", tier, predicate)
}

func TestWhichPlanASenderGets(t *testing.T) {
	const annotation = "auth.identity.metadata.annotations"
	gold := planFor("gold", `has(auth.identity) && `+annotation+`["secret.kuadrant.io/plan-id"] == "gold"`)
	anyone := planFor("anyone", "true")
	for _, c := range []struct{ policies, attributes, want, failure string }{
		{planPolicy(freePlan, anyone), "auth.identity.tier=free", "free", ""},
		{planPolicy(anyone, freePlan), "auth.identity.tier=free", "anyone", ""},
		{planPolicy(freePlan, anyone), "auth.identity.tier=paid", "anyone", ""},
		{planPolicy(gold, anyone), annotation + ".secret.kuadrant.io/plan-id=gold", "gold", ""},
		{planPolicy(gold, anyone), "", "gold! anyone!", "plan-id is missing"},
		{planPolicy(freePlan, anyone), "auth.kuadrant.plan=free", "free", ""},
		{planPolicy(freePlan), "auth.identity.tier=paid", "free!", "no plan of PlanPolicy default/p matches"},
		// A later predicate that fails spoils an earlier match.
		{planPolicy(anyone, freePlan), "", "anyone! free!", "in the predicate of free, auth.identity.tier is missing"},
		// Authorino's CEL counts characters, where the gateway's counts bytes.
		{planPolicy(planFor("short", "size(auth.identity.name) == 3"), anyone), "auth.identity.name=zoë", "short", ""},
		{
			planPolicy(freePlan) + tokenPolicy("limits: {"+limitWhen("tokens", "auth.kuadrant.plan == 'free'")+"}"),
			"auth.identity.tier=free", "free tokens", "",
		},
		{
			document(policy.PlanKind, "g", "Gateway/edge", "plans: ["+anyone+"]") + planPolicy(freePlan),
			"auth.identity.tier=free", "free", "",
		},
	} {
		p := mustRead(t, c.policies)
		b := mustBind(t, p, sendersOf(p, c.attributes))
		got, failure := standing(b, 0), failureOf(b, 0)
		if got != c.want || !strings.Contains(failure, c.failure) || (failure == "") != (c.failure == "") {
			t.Errorf("%q gets %q (%s), want %q (%s) under\n%s", c.attributes, got, failure, c.want, c.failure,
				c.policies)
		}
	}
}

func TestATraceNeedsTheTierOrWhatChoosesIt(t *testing.T) {
	p := mustRead(t, planPolicy(freePlan))
	for attributes, want := range map[string]string{
		"auth.identity.tier=free": "[]",
		"auth.kuadrant.plan=free": "[]",
		"request.path=/":          "[{free [auth.identity.tier auth.kuadrant.plan]}]",
	} {
		senders := sendersOf(p, attributes)
		senders.FromTrace = true
		b := mustBind(t, p, senders)
		isAbsent := func(f limiter.Finding) bool { return f.Rule == "attribute-absent" }
		if got := fmt.Sprint(b.Skipped); got != want || slices.ContainsFunc(b.Findings, isAbsent) {
			t.Errorf("with %s, %s is skipped and the findings are %v", attributes, got, b.Findings)
		}
	}
}

func TestAPlansRatesAreWrittenBack(t *testing.T) {
	p := mustRead(t, planPolicy("{tier: a, predicate: 'true', limits: "+
		"{daily: 1, weekly: 2, monthly: 3, yearly: 4, custom: [{limit: 5, window: 1m}]}}"))
	var changed limiter.Policy = p
	for _, path := range []string{"a.168h.limit", "a.1m.limit"} {
		var err error
		changed, err = changed.With(path, 70)
		if err != nil {
			t.Fatal(err)
		}
	}
	written, err := changed.(*Policies).YAML()
	if err != nil {
		t.Fatal(err)
	}
	const want = "1 request/24h, 70/168h, 3/730h, 4/8760h, 70/1m"
	got := mustRead(t, string(written)).Settings()[0].Terms
	if got != want || !strings.Contains(string(written), "weekly: 70") {
		t.Errorf("got %s from\n%s", got, written)
	}
}
