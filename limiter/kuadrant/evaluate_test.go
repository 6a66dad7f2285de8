package kuadrant

import (
	"strings"
	"testing"
)

func outcomeOf(t *testing.T, policy, attributes string) string {
	p := mustRead(t, policy)
	binding := mustBind(t, p, sendersOf(p, attributes))
	if cause := failureOf(binding, 0); cause != "" {
		return cause
	}
	return standing(binding, 0)
}

func TestPredicates(t *testing.T) {
	const yes, no = "a", ""
	for _, c := range []struct{ predicate, attributes, want string }{
		{"auth.identity.tier == 'free'", "auth.identity.tier=free", yes},
		{"auth.identity.tier == 'free'", "auth.identity.userid=u", "auth.identity.tier is missing"},
		{"auth.identity.a == 'x' || auth.identity.b == 'x'", "", "auth.identity.a and auth.identity.b are missing"},
		{"auth.identity.a == 'x' || auth.identity.b == 'x'", "auth.identity.b=x", yes},
		{"auth.identity.a == 'x' && auth.identity.b == 'x'", "auth.identity.b=y", no},
		{"has(auth.identity.org)", "", no},
		{"has(auth.identity)", "", no},
		{"has(auth.identity)", "auth.identity.userid=u", yes},
		{"has(auth.identity.meta.org)", "auth.identity.meta.name=n", no},
		{"has(auth.identity.meta.org)", "auth.identity.userid=u", "auth.identity.meta is missing"},
		{"auth.identity.labels['kuadrant.io/tier'] == 'a'", "auth.identity.labels.kuadrant.io/tier=a", yes},
		{"'app.kubernetes.io/name' in auth.identity.labels", "auth.identity.labels.app.kubernetes.io/name=a", yes},
		{"'org' in auth.identity", "auth.identity.org=o", yes},
		{"auth.identity.tier == 'free'", `auth.identity={"tier":"free"}`, yes},

		{"request.headers['x'] == 'a'", "request.headers.y=a", "request.headers.x is missing"},
		{"request.headers['x-tier'] == 'a'", "request.headers.X-Tier=a", yes},
		{"request.headers['X-Tier'] == 'a'", "request.headers.X-Tier=a", "request.headers.X-Tier is missing"},
		{"request.headers['x.y'] == '[1]'", "request.headers.x.y=[1]", yes},
		{"request.headers['x'] == '7'", "request.headers.x=7", yes},
		{"request.headers['x'] == 7", "request.headers.x=7", no},
		{"int(request.headers['x']) > 5", "request.headers.x=7", yes},
		{"'x' in request.headers", "", no},
		{"request.headers[request.method] == 'a'", "request.method=x request.headers.x=a", yes},
		{"size(request.headers) == 2", "request.headers.x=a request.headers.y=b", yes},

		{"request.referer == 'a'", "", no},
		{"request.referer != 'a'", "", yes},
		{"request.referer.startsWith('a')", "", "request.referer is missing"},
		{"source.id == source.address", "source.address=1.2.3.4:5", no},
		{"request.auth.claims['groups'] == 'a'", "", "request.auth.claims.groups is missing"},
		{"has(request.grpc) && request.grpc.method == 'Get'", "", no},
		{"has(request.grpc) && request.grpc.method == 'Get'", "request.grpc.method=Get", yes},

		{"request.url_path == '/a' && request.query == 'b'", "request.path=/a?b", yes},
		{"request.url_path == '/set'", "request.path=/a?b request.url_path=/set", yes},
		{"request.path == '/a'", "request.url_path=/a", yes},
		{"source.remote_address == '10.0.0.1' && source.port == 80", "source.address=10.0.0.1:80", yes},
		{"source.port == null", "source.address=::1", yes},
		{"request.useragent == 'curl'", "request.headers.User-Agent=curl", yes},

		{"request.size > 1000", "request.size=1001", yes},
		{"auth.identity.level >= 3", "auth.identity.level=3", yes},
		{"auth.identity.level > 3", "auth.identity.level=3.5", yes},
		{"auth.identity.level + 1.0 == 4.0", "auth.identity.level=3", yes},
		{"auth.identity.level in [1, 3]", "auth.identity.level=3", yes},
		{"auth.identity.used > auth.identity.quota", "auth.identity.used=10 auth.identity.quota=9", yes},
		{"auth.identity.level > 3", "auth.identity.level=secret",
			"`auth.identity.level > 3` cannot be evaluated on their values"},
		{"auth.identity.userid == '007'", "auth.identity.userid=007", yes},
		{"auth.identity.admin", "auth.identity.admin=true", yes},
		{"!auth.identity.admin", "auth.identity.admin=False", yes},
		{"auth.identity.admin == true", "auth.identity.admin=true", yes},
		{"auth.identity.admin == 'true'", "auth.identity.admin=true", yes},
		{"auth.identity.tier", "auth.identity.tier=free", "`auth.identity.tier` is neither true nor false"},
		{"auth.identity.groups.split(',').exists(g, g == 'b')", "auth.identity.groups=a,b", yes},
		{"'b' in auth.identity.groups", `auth.identity.groups=["a","b"]`, yes},
		{"auth.identity.groups.exists(g, g == 'c')", `auth.identity.groups=["a","b"]`, no},
		{"auth.identity.groups[0] == 'a'", `auth.identity.groups=["a","b"]`, yes},
		{"'b' in auth.identity.groups", "auth.identity.groups=a,b",
			"auth.identity.groups is text where the expression needs a list"},
		{"auth.identity.groups.split(',')[0] == 'a'", `auth.identity.groups=["a"]`,
			"`auth.identity.groups.split(',')[0] == 'a'` cannot be evaluated"},
	} {
		got := outcomeOf(t, withPredicate(c.predicate), c.attributes)
		if got != c.want && (len(c.want) < 2 || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s with %s: got %q, want %q", c.predicate, c.attributes, got, c.want)
		}
	}
}

func TestCounters(t *testing.T) {
	for _, c := range []struct{ counter, attributes, want string }{
		{"auth.identity.userid", "auth.identity.userid=007", "a[007]"},
		{"auth.identity.userid", "auth.identity.userid=[bot]", "a[[bot]]"},
		{"auth.identity.userid", "", "auth.identity.userid is missing"},
		{"request.referer", "", "request.referer is missing"},
		{"source.port", "source.port=80", "a[80]"},
		{"source.remote_address", "source.address=10.0.0.1:80", "a[10.0.0.1]"},
		{"auth.identity[?'org'].orValue('none')", "", "a[none]"},
		{"auth.identity.?org.orValue('none')", "auth.identity.org=o", "a[o]"},
		{"auth.identity.groups", `auth.identity.groups=["a"]`,
			"the counter `auth.identity.groups` is neither text nor a number"},
		{"auth.identity", "auth.identity.userid=u", "the counter `auth.identity` is neither text nor a number"},
		{"request.method == 'GET'", "request.method=GET",
			"the counter `request.method == 'GET'` is neither text nor a number"},
		{"digest(request.method)", "request.method=GET",
			"`digest(request.method)` cannot be evaluated: undeclared reference to 'digest'"},
		{"request.method == 'GET' ? 1 : 'other'", "request.method=GET", "a[1]"},
		{"int(request.headers['n']) / 10", "request.headers.n=42", "a[4]"},
		{"userid", "userid=u", "`userid` cannot be evaluated: undeclared reference to 'userid'"},
		{"request.headers['x-api-key']", "request.headers.x-api-key=k1", "a[k1]"},
	} {
		if got := outcomeOf(t, withCounter(c.counter), c.attributes); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.counter, c.attributes, got, c.want)
		}
	}
}

func TestBindRefusesWhatItCannotAnswer(t *testing.T) {
	ten := "[0,1,2,3,4,5,6,7,8,9]"
	for _, c := range []struct{ predicate, attributes, want string }{
		{"request.size > 5", "request.size=big", "request.size that is not a number"},
		{strings.Repeat(ten+".all(x, ", 9) + "true" + strings.Repeat(")", 9), "", "limit of 1,000,000 steps"},
		{strings.Repeat("[0].all(x, ", 40) + "auth.identity.a == ''" + strings.Repeat(")", 40), "auth.identity.a=a",
			"limit of 1,000,000 steps"},
	} {
		p := mustRead(t, withPredicate(c.predicate))
		if _, err := p.Bind(sendersOf(p, c.attributes)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.predicate, err, c.want)
		}
	}
}
