package kuadrant

import (
	"errors"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

func TestCountersAreEvaluatedAsOnTheGateway(t *testing.T) {
	const fails = "fails"
	for counter, want := range map[string]string{
		"request.path.substring(0, 20)":    "/é/chat",
		"request.path.substring(1, 2)":     "é",
		"request.path.substring(3, -1)":    "chat",
		"request.path.substring(20)":       fails,
		"request.path.charAt(7)":           fails,
		"request.path.size()":              "8",
		"request.path.indexOf('/', 1)":     "3",
		"request.path.indexOf('c') + 1":    fails,
		"request.path.indexOf('c') + 1u":   "5",
		"request.path.indexOf('z') + 1":    "0",
		"request.path.indexOf('c', 99)":    "-1",
		"request.path.lastIndexOf('c', 3)": "1",
		"'ab'.split('').join('-')":         "-a-b-",
		"'ab'.split('', 2).join('-')":      "-ab",
		"'ÉA'.lowerAscii()":                "Éa",

		"int(18446744073709551615u)": "-1",
		"uint(-1.5)":                 "0",
		"int(1e30)":                  "9223372036854775807",
		"uint('+3')":                 "3",
		"double('0x1p2')":            fails,
		"1e21":                       "1000000000000000000000",
		"1.0 / 0.0":                  "inf",
		"string(true)":               fails,
		"auth.identity.n + 1":        fails,
		"auth.identity.n + 1.0":      "4",

		"['a'][0.0]":         fails,
		"size({null: 1})":    fails,
		"1 - --size('ab')":   "3",
		"{1: 'a'}[1u]":       fails,
		"([] + {'a': 1})[0]": "a",
		"['x', '2'].exists(x, int(x) > 1) ? 1 : 0":     fails,
		"['2', 'x'].exists(x, int(x) > 1) ? 1 : 0":     "1",
		"has(request.path.x) ? 1 : 0":                  fails,
		"!!true ? '!!' : 'not !!'":                     "not !!",
		"1 - -2 + (--auth.identity.n == -3.0 ? 1 : 0)": "4",
		"auth.identity.?org.orValue('none')":           fails,
		"auth.identity[?'org'].orValue('none')":        "none",
		"[1].existsOne(x, x == 1) ? 1 : 0":             "1",
		"optional.of(1).optMap(x, x).value()":          fails,
		"{1: 0} == {1u: 0} ? 1 : 0":                    "0",
		"2 < double('NaN') ? 1 : 0":                    fails,
		"dyn('a')":                                     fails,
	} {
		got := outcomeOf(t, withCounter(counter), "request.path=/é/chat auth.identity.n=3")
		if got != "a["+want+"]" && (want != fails || strings.HasPrefix(got, "a[")) {
			t.Errorf("%s: got %q, want %q", counter, got, want)
		}
	}
}

func TestPatternsKnowUnicode(t *testing.T) {
	for pattern, want := range map[string]string{`^\w+$`: "a", `^[\w-]+$`: "a", `\d`: "a", `\W`: "", `\\w`: ""} {
		got := outcomeOf(t, withPredicate("request.host.matches(r'"+pattern+"')"), "request.host=zoë٤")
		if got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	p := mustRead(t, withPredicate(`request.host.matches(r'o\b')`))
	if _, err := p.Bind(sendersOf(p, "request.host=zoë")); err == nil || !strings.Contains(err.Error(), `without \b`) {
		t.Errorf("got %v", err)
	}
}

func TestACrashOfTheGatewayStopsTheReplay(t *testing.T) {
	for _, counter := range []string{
		"request.path.indexOf('/', 2)", "request.path.orValue('a')",
		"auth.identity.a.charAt(request.path.indexOf('/', 2))",
	} {
		p := mustRead(t, withCounter(counter))
		if _, err := p.Bind(sendersOf(p, "request.path=/é/")); !errors.Is(err, expr.ErrGatewayCrashes) {
			t.Errorf("%s: got %v", counter, err)
		}
	}
}

func TestFunctionsThatOnlyTheOperatorKnows(t *testing.T) {
	for name, predicate := range map[string]string{
		"format":  "'%s'.format([request.method]) == 'POST'",
		"reverse": "request.method.reverse() == 'TSOP'",
		"matches": "matches(request.method, 'P')",
		"bool":    "bool('true')",
	} {
		_, diagnostics := read(t, withPredicate(predicate))
		if diagnostics.Has(diag.Error) || len(diagnostics) != 1 || !strings.Contains(diagnostics[0].Message, name) {
			t.Errorf("%s: got %v", predicate, diagnostics)
		}
		got := outcomeOf(t, withPredicate(predicate), "request.method=POST")
		if !strings.Contains(got, "gateway has no") {
			t.Errorf("%s: got %q", predicate, got)
		}
	}
}

func TestARejectionOpensTheFirstWindowOfAKey(t *testing.T) {
	p := mustRead(t, requestPolicy("limits:\n  all: {rates: [{limit: 1, window: 2s}]}\n"+
		"  each: {rates: [{limit: 1, window: 10s}], counters: [{expression: auth.identity.userid}]}"))
	binding := mustBind(t, p, sendersOf(p, "auth.identity.userid=a", "auth.identity.userid=b"))
	events := requestsAt(0, 1, 5, 10.9, 11)
	for i := range events[1:] {
		events[1+i].Sender = 1
	}
	if got := replay(binding.Groups[0].New(1), 2, events...); got != "+-+-+" {
		t.Errorf("got %s", got)
	}
}
