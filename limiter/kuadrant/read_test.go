package kuadrant

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

func withRate(rate string) string { return requestPolicy("limits: {a: {rates: [" + rate + "]}}") }

func withPredicate(text string) string {
	return tokenPolicy(fmt.Sprintf("limits: {a: {%s, when: [{predicate: %q}]}}", oneRate, text))
}

func withCounter(text string) string {
	return tokenPolicy(fmt.Sprintf("limits: {a: {%s, counters: [{expression: %q}]}}", oneRate, text))
}

func withExtraction(response string) string {
	return tokenPolicy("dataExtraction: {response: " + response + "}\nlimits: {a: {" + oneRate + "}}")
}

func withStatus(reason, message string) string {
	return strings.TrimSuffix(tokenPolicy("limits: {a: {"+oneRate+"}}"), "---\n") +
		fmt.Sprintf("status: {conditions: [{type: Accepted, status: 'False', reason: %s, message: %q}]}\n", reason,
			message)
}

var (
	plain     = requestPolicy("limits: {a: {" + oneRate + "}}")
	lintCases = []struct{ policy, rule, says string }{
		{plain, "", ""},
		{withRate("{limit: 1e6, window: 1h30m}"), "", ""},
		{withCounter("auth.identity.?org.orValue('none')"), "", ""},
		{withPredicate("request.headers[\"x\"] == \"a\"\n"), "", ""},
		{withPredicate("['a'].exists(request, request == 'a')"), "", ""},
		{tokenPolicy("dataExtraction: {response: {totalTokens: [/usage/total]}}\nlimits: {a: {" + oneRate +
			", reservation: {amount: 0, ttl: x}}}"), "", ""},
		{requestPolicy("defaults: null\nlimits: {a: &a {" + oneRate + "}, b: {<<: *a, when: null}}"), "", ""},

		{strings.Replace(plain, "io/v1", "io/v1beta2", 1), "policy-version", "p.yaml:1:13: error"},
		{strings.Replace(plain, "RateLimit", "Ratelimit", 1), "policy-field",
			"p.yaml:2:7: error: the kind is missing or misspelled"},
		{strings.Replace(plain, "kind: RateLimitPolicy\n", "", 1), "policy-field",
			"p.yaml:1:1: error: the kind is missing"},
		{strings.Replace(plain, "name: p", "name: My_Policy", 1), "policy-field", "no valid name"},
		{strings.Replace(plain, "name: p", "name: p, creationTimestamp: today", 1), "policy-field", "no timestamp"},
		{strings.Replace(plain, "metadata: {name: p}\n", "", 1), "policy-field", "has no metadata"},
		{strings.Replace(plain, "group: gateway.", "group: ", 1), "policy-target",
			"write group: gateway.networking.k8s.io"},
		{strings.Replace(plain, ", name: api", "", 1), "policy-field", "targetRef has no name"},
		{strings.Replace(plain, "name: api", "name: api, namespace: other", 1), "policy-unknown-field",
			`no field "namespace"`},
		{document(policy.TokenKind, "p", "GRPCRoute/api", "limits: {a: {"+oneRate+"}}"), "policy-target",
			"write Gateway or HTTPRoute"},
		{requestPolicy("when: []"), "policy-limits", "none of limits"},
		{requestPolicy("defaults: {limits: {}}"), "policy-limits", "spec.defaults holds no limit"},
		{requestPolicy("limits: {a: {" + oneRate + "}}\noverrides: {limits: {b: {" + oneRate + "}}}"), "policy-limits",
			"p.yaml:7:3: error: spec has both limits and overrides"},
		{requestPolicy("defaults: {strategy: Merge, limits: {a: {" + oneRate + "}}}"), "policy-field",
			"atomic or merge"},
		{requestPolicy("limits: [a]"), "policy-field", "must be a mapping"},
		{requestPolicy("limits: {a: {rates: {limit: 1}}}"), "policy-field", "must be a list"},
		{requestPolicy("limits: {a: {" + oneRate + "}, a: {" + oneRate + "}}"), "policy-field", `"a" twice`},
		{requestPolicy("limits: {a: {" + oneRate + ", counter: []}}"), "policy-unknown-field", "write counters"},
		{requestPolicy("limits: {a: {" + oneRate + ", counters: [auth.identity.userid]}}"), "policy-field",
			"`expression: ...`"},
		{requestPolicy("limits: {a: {" + oneRate + ", when: [{predicate: true}]}}"), "policy-field",
			"must be a string"},
		{withPredicate(""), "policy-field", "predicate is empty"},
		{withRate("{window: 1m}"), "policy-field", "has no limit"},
		{withRate("{limit: '5', window: 1m}"), "policy-field", "whole number"},
		{withRate("{limit: 1.5, window: 1m}"), "policy-field", "whole number"},
		{withRate("{limit: 9223372036854775808, window: 1m}"), "policy-field", "whole number"},
		{withRate("{limit: 1, window: 1d}"), "window-format", "fix: write 24h\n"},
		{withRate("{limit: 1, window: 2 weeks}"), "window-format", "fix: write 336h\n"},
		{withRate("{limit: 1, window: 60}"), "window-format", "fix: write 1m\n"},
		{withRate("{limit: 1, window: 1.5m}"), "window-format", "fix: write 1m30s\n"},
		{withRate("{limit: 1, window: 100000s}"), "window-format", "fix: write 27h46m40s\n"},
		{withRate("{limit: 1, window: 3600000ms}"), "window-format", "fix: write 1h\n"},
		{withRate("{limit: 1, window: 1M}"), "window-format", "such as 30s"},
		{withRate("{limit: 1, window: daily}"), "window-format", "such as 30s"},
		{withPredicate("auth.identity.tier =="), "invalid-cel", "InvalidCelExpression"},
		{withPredicate("auth.identity.tier == free"), "invalid-cel", "undeclared reference to 'free'"},
		{withPredicate("auth.identity.?tier.hasValue()"), "invalid-cel", "unsupported syntax"},
		{withPredicate("queryMap(request.query).a == 'b'"), "invalid-cel", "queryMap"},
		{withCounter("auth.identity."), "invalid-cel", "not valid CEL"},
		{withPredicate("request.time.getHours() > 8"), "not-modelled", "request.time"},
		{withPredicate("has(request.id)"), "not-modelled", "request.id"},
		{withCounter("request['id']"), "not-modelled", "request.id"},
		{withPredicate("size(request) > 0"), "not-modelled", "request as a whole"},
		{withPredicate("requestBodyJSON('/model') == 'a'"), "gateway-differs", "wasm-shim v0.12"},
		{withPredicate("requestBodyJSON('/a.b') == 'a'"), "not-modelled", "a literal pointer of plain keys"},
		{withPredicate("requestBodyJSON(request.path) == 'a'"), "not-modelled", "a literal pointer of plain keys"},
		{withPredicate("responseBodyJSON('/model') == 'a'"), "not-modelled", "responseBodyJSON"},
		{withPredicate("request.body.model == 'a'"), "not-modelled", "request.body"},

		{tokenPolicy("limits: {a: {" + oneRate + "}, b: {" + oneRate + "}}"), "gateway-differs", `"a" and "b" apply`},
		{tokenPolicy("limits: {" + limitWhen("a", "request.size > 1") + ", b: {" + oneRate + "}}"), "gateway-differs",
			"v0.14.1"},
		{tokenPolicy("limits: {" + limitWhen("a", "request.size > 1") + ", " + limitWhen("b", "request.size < 1") +
			"}"), "", ""},

		{withExtraction("{totalTokens: [usage.total_tokens]}"), "policy-field", "write /usage/total_tokens"},
		{withExtraction("{totalTokens: [/a~2]}"), "policy-field", "no JSON pointer"},
		{withExtraction("{totalTokens: []}"), "policy-field", "has 0 pointers"},
		{withExtraction("{totalTokens: [" + strings.Repeat("/a, ", 9) + "]}"), "policy-field", "has 9 pointers"},
		{withExtraction("{totalTokens: /a}"), "policy-field", "must be a list"},
		{withExtraction("{total_tokens: [/a]}"), "policy-unknown-field", "write totalTokens"},
		{withExtraction("{cost: [/a]}"), "", ""},
		{tokenPolicy("dataExtraction: {}\ndefaults: {limits: {a: {" + oneRate + "}}}"), "policy-limits",
			"into spec.defaults"},
		{tokenPolicy("dataExtraction: {}\noverrides: {limits: {a: {" + oneRate + "}}}"), "policy-limits",
			"into spec.overrides"},

		{planPolicy(freePlan), "", ""},
		{planPolicy("{tier: free, predicate: 'true'}"), "", ""},
		{planPolicy(planFor("a", "request.path.replace('', 'x') == ''")), "not-modelled", "replace in the predicate"},
		{withCounter("request.size > 1"), "expression-always-fails", "operator 1.3.0"},
		{planPolicy(), "policy-limits", "spec.plans is empty"},
		{planPolicy(freePlan, freePlan), "not-modelled", `two plans with the tier "free"`},
		{planPolicy(`{tier: 'a"b', predicate: 'true'}`), "not-modelled", "double quote"},
		{planPolicy("{tier: a, predicate: 'tier == 1'}"), "invalid-cel", "Authorino cannot compile"},
		{
			planPolicy("{tier: a, predicate: 'source.port == 1'}"),
			"not-modelled", "source.port in the predicate of a plan",
		},
		{planPolicy("{tier: a, predicate: 'true', limits: {hourly: 1}}"), "policy-unknown-field", "hourly"},
		{
			planPolicy("{tier: a, predicate: 'true', limits: {daily: 1, custom: [{limit: 2, window: 24h}]}}"),
			"window-repeated", "keeps the first",
		},
		{planPolicy(freePlan) + plain, "policy-repeated", "the operator overwrites"},
		{
			planPolicy(freePlan) +
				strings.Replace(plain, "name: p", "name: p, ownerReferences: [{kind: PlanPolicy}]", 1),
			"", "",
		},
		{
			planPolicy(freePlan) + strings.Replace(planPolicy(freePlan), "name: p", "name: q", 1),
			"not-modelled", "two PlanPolicies",
		},
		{
			strings.Replace(planPolicy(freePlan), "name: api", "name: api, sectionName: a", 1),
			"not-modelled", "sectionName",
		},
		{withCounter("string(responseBodyJSON('/model'))"), "not-modelled", "responseBodyJSON"},
		{withCounter("metadata.filter_metadata.user"), "not-modelled", "metadata"},
		{withCounter(`request.path.split('\\')[0]`), "not-modelled", "backslash"},
		{tokenPolicy("limits: {a: {" + oneRate + ", reservation: {amount: 5000}}}"), "not-modelled", "reservation"},
		{tokenPolicy("limits: {a: {" + oneRate + ", reservation: {amount: request.size / 4}}}"), "not-modelled",
			"reservation"},

		{withRate("{limit: 1, window: 500ms}"), "window-under-second", "p.yaml:6:43: warning"},
		{withRate("{limit: 1, window: 1900ms}"), "window-truncated", "cut down to 1s"},
		{withRate("{limit: 3, window: 60s}, {limit: 1, window: 1m}"), "window-repeated", "keeps the first, 3 per 60s"},
		{withRate("{limit: -1, window: 1m}"), "limit-negative", "acts as 0"},
		{withRate(""), "limit-without-rates", "restricts nothing"},
		{requestPolicy("limits: {a: null, b: {" + oneRate + "}}"), "limit-without-rates",
			"p.yaml:6:12: warning: the limit \"a\" is empty"},
		{withCounter("auth.identity.userid\n"), "counter-white-space", "`expression: auth.identity.userid`"},
		{withCounter(" auth.identity.userid"), "counter-white-space", "never applies"},
		{withCounter(`request.headers["x"]`), "counter-quote", "request.headers['x']"},
		{withCounter("auth.identity.a +\n auth.identity.b"), "counter-quote", "whole limits file"},
		{withCounter("userid"), "expression-always-fails", "undeclared reference to 'userid'"},
		{withCounter("request.method == 'GET'"), "expression-always-fails", "neither text nor a number"},
		{withPredicate("'free'"), "expression-always-fails", "never true or false"},
		{withPredicate("request.metod == 'GET'"), "unknown-attribute", "write request.method"},
		{withPredicate("request.auth.claims['groups'] == 'a'"), "unknown-attribute", "under auth"},
		{withPredicate("request.headers['X-Tier'] == 'a'"), "header-case", "write 'x-tier'"},
		{requestPolicy("when: [{predicate: 'true'}]\ndefaults: {limits: {a: {" + oneRate + "}}}"), "when-ignored",
			"p.yaml:6:3: warning"},
		{plain + plain, "policy-repeated", "comes again at p.yaml:10"},
		{plain + strings.Replace(plain, "name: p", "name: q", 1), "policy-displaced",
			"p.yaml:3:18: warning: default/q displaces RateLimitPolicy default/p"},
		{plain + document(policy.RequestKind, "g", "Gateway/edge", "overrides: {limits: {b: {"+oneRate+"}}}"),
			"policy-displaced",
			"none of its limits applies"},
		{plain + document(policy.RequestKind, "g", "Gateway/edge", "limits: {b: {"+oneRate+"}}"), "policy-displaced",
			"it still applies elsewhere"},
		{plain + document(policy.RequestKind, "g", "Gateway/edge",
			"defaults: {strategy: merge, limits: {b: {"+oneRate+"}}}"),
			"", ""},
		{plain + document(policy.RequestKind, "g", "Gateway/edge", "defaults: {strategy: merge, when: [{predicate: "+
			"'true'}], limits: {b: {"+oneRate+"}}}"), "when-merged", "default/p"},
		{withStatus("MissingDependency", "[token rate limit policy validation has not finished] is not installed"),
			"status-flapping", "1.3.1, or to 1.4.0"},
		{withStatus("MissingDependency", "[Limitador Operator] is not installed"), "status-not-enforced",
			"restart the operator"},
	}
)

func TestEachFaultGetsOneDiagnostic(t *testing.T) {
	for _, c := range lintCases {
		_, diagnostics := read(t, c.policy)
		if c.rule == "" && len(diagnostics) == 0 {
			continue
		}
		if len(diagnostics) != 1 || diagnostics[0].Rule != c.rule || diagnostics[0].Fix == "" ||
			!strings.Contains(diagnostics.Error()+"\n", c.says) {
			t.Errorf("want one %s that says %q, got\n%v\nfor\n%s", c.rule, c.says, diagnostics, c.policy)
		}
	}
}

func TestEveryRuleIsTestedAndDocumented(t *testing.T) {
	guide, err := os.ReadFile("../../docs/kuadrant.md")
	if err != nil {
		t.Fatal(err)
	}
	tested := map[string]bool{}
	for _, c := range lintCases {
		tested[c.rule] = true
	}
	for _, rule := range Rules {
		if !tested[rule] || !strings.Contains(string(guide), "`"+rule+"`") {
			t.Errorf("%s lacks a case or a line in the guide", rule)
		}
	}
}

func TestAllFaultsComeInOneReadingInFileOrder(t *testing.T) {
	_, diagnostics := read(t, requestPolicy("limits:\n  a: {when: [{predicate: '('}],\n    rates: [{limit: x, "+
		"window: 1d}]}\n  b: {}"))
	var got []string
	for _, d := range diagnostics {
		got = append(got, fmt.Sprint(d.Line, ":", d.Rule))
	}
	if want := "7:invalid-cel 8:policy-field 8:window-format 9:limit-without-rates"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestIsPolicy(t *testing.T) {
	for text, want := range map[string]bool{
		"{apiVersion: kuadrant.io/v1, kind: RateLimitPolicy, spec: {}}":                    true,
		"{kind: TokenRateLimitPolicy, spec: {}}":                                           true,
		"{apiVersion: kuadrant.io/v1, kind: AuthPolicy, spec: {}}":                         false,
		"{apiVersion: gateway.nginx.org/v1alpha1, kind: RateLimitPolicy, spec: {}}":        false,
		"{apiVersion: kuadrant.io/v1, kind: TLSPolicy, spec: {}}":                          false,
		"{apiVersion: kuadrant.io/v1, kind: RateLimitPolicyList, metadata: {}, items: []}": false,
		"{apiVersion: kuadrant.io/v1, kind: RateLimitPolicy, name: p}":                     false,
		"[RateLimitPolicy]": false,
	} {
		var node yaml.Node
		if err := yaml.Unmarshal([]byte(text), &node); err != nil || IsPolicy(node.Content[0]) != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}

// FuzzRead checks that whatever reads without an error can be bound, and written out to read back the same.
func FuzzRead(f *testing.F) {
	for _, c := range lintCases {
		f.Add(c.policy)
	}
	f.Fuzz(func(t *testing.T, text string) {
		docs, err := parse(strings.ReplaceAll(text, "*", "")) // endless aliases are the caller's to refuse
		if err != nil || len(docs) == 0 {
			return
		}
		policies, diagnostics := Read(docs)
		if diagnostics.Has(diag.Error) {
			return
		}
		senders := sendersOf(policies, "",
			`route=api gateway=edge auth.identity.userid=u auth.identity.a=[1] request.headers.x=a request.path=/a?b`)
		if binding, err := policies.Bind(senders); err == nil && len(binding.Groups) > 0 {
			replay(binding.Groups[0].New(1), len(binding.Limits), limiter.Event{Sender: 0}, limiter.Event{Sender: 1})
		}
		written, err := policies.YAML()
		if err != nil {
			t.Fatal(err)
		}
		if got, want := fmt.Sprint(mustRead(t, string(written)).Settings()),
			fmt.Sprint(policies.Settings()); got != want {
			t.Errorf("wrote %s, which reads back as %s", want, got)
		}
	})
}
