package kuadrant

import "testing"

func TestFieldsOfTheBody(t *testing.T) {
	const isLarge = "requestBodyJSON('/model') == 'large'"
	guarded := "limits: {" + limitWhen("a", "request.method == 'POST'", isLarge) + ", b: {" + oneRate + "}}"
	for _, c := range []struct{ policy, attributes, want string }{
		{withPredicate(isLarge), "request.body.model=large", "a"},
		{withPredicate(isLarge), "request.body.model=small", ""},
		{withPredicate(isLarge), "requestBodyJSON('/model')=large", "a"},
		{withPredicate(isLarge), "", "a!"},
		{withPredicate("requestBodyJSON('/options/n') + 1 == 3"), "request.body.options.n=2", "a"},
		{withPredicate("requestBodyJSON('/temperature') > 0.5"), "request.body.temperature=0.7", "a"},
		{withPredicate("requestBodyJSON('/stream')"), "request.body.stream=true", "a"},
		{withCounter("requestBodyJSON('/model') + '!'"), "request.body.model=0x10", "a[0x10!]"},
		{withCounter("requestBodyJSON('/model')"), "request.body.model=007", "a[7]"},
		// Nothing guards against a field that is missing, and among request limits one failure skips all.
		{withPredicate("false && " + isLarge), "", "a!"},
		{requestPolicy(guarded), "request.method=GET", "a! b!"},
	} {
		p := mustRead(t, c.policy)
		if got := standing(mustBind(t, p, sendersOf(p, c.attributes)), 0); got != c.want {
			t.Errorf("%q gets %q, want %q under\n%s", c.attributes, got, c.want, c.policy)
		}
	}
	p := mustRead(t, withPredicate(isLarge))
	if got := failureOf(mustBind(t, p, sendersOf(p, "")), 0); got != "request.body.model is missing" {
		t.Errorf("the failure is %q", got)
	}
	if _, err := p.Bind(sendersOf(p, "request.body.model=[1]")); err == nil {
		t.Error("a list in the body is not refused")
	}
}
