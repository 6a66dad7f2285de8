package live

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ratelab/ratelab/limiter"
)

// received sends one event from each sender, in order, and returns what the server saw.
func received(t *testing.T, path string, headers []string, body string, senders ...attributes) (requests []*http.Request, bodies []string) {
	arrivals := make(chan *http.Request, len(senders))
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		kept := r.Clone(t.Context())
		kept.Body = io.NopCloser(bytes.NewReader(must(io.ReadAll(r.Body))))
		arrivals <- kept
	})
	t.Setenv("HOST", strings.TrimPrefix(address, "http://"))
	sendTo(t.Context(), must(ParseRequest("", path, headers, body)), scheduleOf(evenTraffic(len(senders), 0, senders...)), Options{MaxInFlight: 1, Timeout: patient.Timeout})
	if len(arrivals) != len(senders) {
		t.Fatalf("%d of %d requests arrived", len(arrivals), len(senders))
	}
	for range senders {
		r := <-arrivals
		requests, bodies = append(requests, r), append(bodies, string(must(io.ReadAll(r.Body))))
	}
	return requests, bodies
}

func TestValuesAreEscapedForWhereTheyLand(t *testing.T) {
	const awkward = "a/b?c=d&e #\"\\é\r\nX-More: {{env.KEY}}"
	t.Setenv("KEY", "k&y\"\n")
	requests, bodies := received(t, "http://{{env.HOST}}/u/{{user}}/{{dots}}?u={{ user }}&k={{env.KEY}}",
		[]string{"x-user: {{user}}", "Authorization: Bearer {{env.KEY}}", "Host: {{stream}}.example"},
		`{"say": "\"{{user}}", "bare": {{user}}, "n": {{n}}, "in": {"key": "{{env.KEY}}"}}`,
		attributes{"user": awkward, "n": "12", "dots": ".."})
	r := requests[0]
	var body struct {
		Say, Bare string
		N         json.Number
		In        struct{ Key string }
	}
	if err := json.Unmarshal([]byte(bodies[0]), &body); err != nil {
		t.Fatal(err, bodies[0])
	}
	for _, c := range [][2]string{
		{r.Method, http.MethodPost},
		{r.Host, "all.example"},
		{r.URL.EscapedPath(), "/u/" + url.PathEscape(awkward) + "/%252E%252E"},
		{r.URL.Query().Get("u"), awkward},
		{r.URL.Query().Get("k"), `k&y"`},
		{r.Header.Get("X-User"), strings.Replace(awkward, "\r\n", "%0D%0A", 1)},
		{r.Header.Get("X-More"), ""},
		{r.Header.Get("Authorization"), `Bearer k&y"`},
		{r.Header.Get("Content-Type"), "application/json"},
		{body.Say, `"` + awkward},
		{body.Bare, awkward},
		{body.N.String(), "12"},
		{body.In.Key, `k&y"`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestBodiesOfOtherTypes(t *testing.T) {
	for _, c := range []struct{ header, body, want string }{
		{"Accept: */*", "who={{user}}", "who=%3Ca%26b%3E"},
		{"content-type: application/xml", "<w>{{user}}</w>", "<w>&lt;a&amp;b&gt;</w>"},
		{"Accept: */*", "{{user}} says hello", "<a&b> says hello"},
	} {
		if _, bodies := received(t, "http://{{env.HOST}}", []string{c.header}, c.body, attributes{"user": "<a&b>"}); bodies[0] != c.want {
			t.Errorf("got %q, want %q", bodies[0], c.want)
		}
	}
}

func TestEachSenderHasItsOwnSecretOrNone(t *testing.T) {
	t.Setenv("KEY_TEAM_A", "first")
	t.Setenv("PASSWORD", "1/p@w#")
	requests, _ := received(t, "http://me:{{env.PASSWORD}}@{{env.HOST}}/", []string{"X-Key: {{env.KEY_{{user}}}}"}, "", attributes{"user": "team-a"}, attributes{})
	if user, password, _ := requests[0].BasicAuth(); requests[0].Header.Get("X-Key") != "first" || user != "me" || password != "1/p@w#" {
		t.Errorf("the first sender sent %v", requests[0].Header)
	}
	if _, sent := requests[1].Header["X-Key"]; sent {
		t.Error("a sender with no user sent the header")
	}
}

func TestBadRequestsAreRefusedWithoutQuotingThem(t *testing.T) {
	s := scheduleOf(evenTraffic(1, 0, attributes{"user": "a"}))
	for _, c := range []struct{ method, address, header, want string }{
		{"", "gateway.test/hunter2", "A: b", "not an HTTP address"},
		{"", "http://me:hunter2@gateway.test:port/", "A: b", "not an HTTP address"},
		{"", "http://gateway.test/?key=hunter2 x", "A: b", "not an HTTP address"},
		{"", "http://{{user}}.test/hunter2", "A: b", "not choose the host"},
		{"", "http://gateway.test{{user}}", "A: b", "not choose the host"},
		{"", "http://gateway.test/{{usr}}", "A: b", "did you mean {{user}}"},
		{"", "http://gateway.test/{{tokens}}", "A: b", "needs traffic that has tokens"},
		{"", "http://gateway.test/", "A: hunter2{{env.RATELAB_UNSET}}", `"RATELAB_UNSET" is empty or not set`},
		{"", "http://gateway.test/", "A: {{env.RATELAB_{{user}}}}", `"RATELAB_A" is empty or not set`},
		{"", "http://gateway.test/", "Bearer hunter2", "--header number 1"},
		{"", "http://gateway.test/", "A: hunter2\nB: c", "--header number 1"},
		{"GET hunter2", "http://gateway.test/", "A: b", "not an HTTP method"},
	} {
		request, err := ParseRequest(c.method, c.address, []string{c.header}, "")
		if err == nil {
			_, err = NewEndpoint(request, s)
		}
		wantError(t, err, c.want)
	}
}

func TestRedaction(t *testing.T) {
	for _, c := range [][2]string{
		{RedactURL("http://gateway.test:80/"), "http://gateway.test:80/"},
		{RedactURL("https://me:hunter2@gateway.test/hunter2?k=hunter2"), "https://gateway.test/REDACTED"},
		{RedactURL("https://hunter2:{{env.A}}@gateway.test/"), "REDACTED"},
		{RedactURL("hunter2"), "REDACTED"},
		{RedactHeader("Authorization: Bearer hunter2"), "Authorization: REDACTED"},
		{RedactHeader("Authorization: Bearer {{env.KEY}}"), "Authorization: Bearer {{env.KEY}}"},
		{RedactHeader("Cookie: a={{user}}; s=hunter2"), "Cookie: REDACTED"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func usageOf(kind, body string) int32 {
	return must(readUsage(&http.Response{Header: http.Header{"Content-Type": {kind}}, Body: io.NopCloser(strings.NewReader(body))}, new(bytes.Buffer)))
}

func TestUsage(t *testing.T) {
	const usage, stream = `{"usage": {"total_tokens": 42}}`, "text/event-stream; charset=utf-8"
	for i, c := range []struct {
		kind, body string
		want       int32
	}{
		{"application/json", usage, 42},
		{"text/plain", "\n" + usage, 42},
		{"application/json", `{"usage": {"total_tokens": 0}}`, 0},
		{"application/json", `{"usage": {"total_tokens": -3}}`, limiter.NoTokens},
		{"application/json", `{"usage": {"total_tokens": 1e30}}`, 1<<31 - 1},
		{"application/json", `{"usage": null, "choices": [` + usage + `]}`, limiter.NoTokens},
		{stream, "data: {\"usage\": null}\n\n: ping\n\nevent: end\ndata: " + usage + "\n\ndata: [DONE]\n\n", 42},
		{stream, "data:{\"usage\":{\"total_tokens\":1}}\r\n\r\ndata:" + usage, 42},
		{stream, "data: {\"usage\":\ndata: {\"total_tokens\": 42}}\n\n", 42},
		{stream, "data: \"" + strings.Repeat("x", 1<<20) + "\"\n\ndata: " + usage + "\n\n", 42},
		{stream, "data: {}\n\ndata: [DONE]\n\n", limiter.NoTokens},
		{"application/x-ndjson", "{}\n" + usage + "\n", 42},
		{stream, "data: {}\ndata: " + usage + "\ndata: [DONE]\n", 42},
		// The content type is not always the truth.
		{"text/plain", "data: {}\n\ndata: " + usage + "\n\ndata: [DONE]\n\n", 42},
		{"application/json", `{"usage": {"total_tokens": 1}}` + "\n" + usage + "\n", 42},
		{"application/json", "\ufeff" + usage, 42},
		{"application/json", "{\n\n\"usage\": {\"total_tokens\": 42}}", 42},
		{stream, "{\n \"usage\": {\n  \"total_tokens\": 42\n }\n}", 42},
	} {
		if got := usageOf(c.kind, c.body); got != c.want {
			t.Errorf("case %d: got %d, want %d", i, got, c.want)
		}
	}
}

func FuzzUsage(f *testing.F) {
	f.Add("data: {\"usage\":{\"total_tokens\":7}}\n\n")
	f.Add(`{"usage":{"total_tokens":NaN}}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, kind := range []string{"application/json", "text/event-stream"} {
			if got := usageOf(kind, body); got < limiter.NoTokens || got >= 0 && !strings.Contains(body, "total_tokens") {
				t.Errorf("%s: %d tokens", kind, got)
			}
		}
	})
}

// Whatever the text around it and the value, a JSON string stays one string.
func FuzzTemplate(f *testing.F) {
	f.Add(`a\"{{`, `"}, {{user}} \`)
	f.Fuzz(func(t *testing.T, before, value string) {
		s := scheduleOf(evenTraffic(1, 0, attributes{"user": value}))
		_, _ = parseTemplate(before).bind(s, escapeInURL) // must not panic
		if !utf8.ValidString(before+" "+value) || strings.Contains(before, "}}") {
			return
		}
		text := strings.TrimSuffix(string(must(json.Marshal(before))), `"`) + ` {{user}}"`
		filled, _ := must(parseTemplate(text).bind(s, escapeInJSON)).fill(&limiter.Event{})
		var got string
		if err := json.Unmarshal([]byte(filled), &got); err != nil || got != before+" "+value {
			t.Errorf("%s became %s: %v", text, filled, err)
		}
	})
}
