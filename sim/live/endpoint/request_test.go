package endpoint

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

// received sends one event from each sender, in order, and returns what the server saw.
func received(
	t *testing.T,
	path string,
	headers []string,
	body string,
	senders ...fixture.Attributes,
) (requests []*http.Request, bodies []string) {
	arrivals := make(chan *http.Request, len(senders))
	address := fixture.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		kept := r.Clone(t.Context())
		kept.Body = io.NopCloser(bytes.NewReader(fixture.Must(io.ReadAll(r.Body))))
		arrivals <- kept
	})
	t.Setenv("HOST", strings.TrimPrefix(address, "http://"))
	sendTo(
		t.Context(),
		fixture.Must(ParseRequest("", path, headers, body)),
		fixture.ScheduleOf(fixture.EvenTraffic(len(senders), 0, senders...)),
		live.Options{MaxInFlight: 1, Timeout: fixture.Patient.Timeout},
	)
	if len(arrivals) != len(senders) {
		t.Fatalf("%d of %d requests arrived", len(arrivals), len(senders))
	}
	for range senders {
		r := <-arrivals
		requests, bodies = append(requests, r), append(bodies, string(fixture.Must(io.ReadAll(r.Body))))
	}
	return requests, bodies
}

func TestValuesAreEscapedForWhereTheyLand(t *testing.T) {
	const awkward = "a/b?c=d&e #\"\\é\r\nX-More: {{env.KEY}}"
	t.Setenv("KEY", "k&y\"\n")
	requests, bodies := received(t, "http://{{env.HOST}}/u/{{user}}/{{dots}}?u={{ user }}&k={{env.KEY}}",
		[]string{"x-user: {{user}}", "Authorization: Bearer {{env.KEY}}", "Host: {{stream}}.example"},
		`{"say": "\"{{user}}", "bare": {{user}}, "n": {{n}}, "in": {"key": "{{env.KEY}}"}}`,
		fixture.Attributes{"user": awkward, "n": "12", "dots": ".."})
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
		if _, bodies := received(
			t,
			"http://{{env.HOST}}",
			[]string{c.header},
			c.body,
			fixture.Attributes{"user": "<a&b>"},
		); bodies[0] != c.want {
			t.Errorf("got %q, want %q", bodies[0], c.want)
		}
	}
}

func TestEachSenderHasItsOwnSecretOrNone(t *testing.T) {
	t.Setenv("KEY_TEAM_A", "first")
	t.Setenv("PASSWORD", "1/p@w#")
	requests, _ := received(
		t,
		"http://me:{{env.PASSWORD}}@{{env.HOST}}/",
		[]string{"X-Key: {{env.KEY_{{user}}}}"},
		"",
		fixture.Attributes{"user": "team-a"},
		fixture.Attributes{},
	)
	if user, password, _ := requests[0].BasicAuth(); requests[0].Header.Get("X-Key") != "first" || user != "me" ||
		password != "1/p@w#" {
		t.Errorf("the first sender sent %v", requests[0].Header)
	}
	if _, sent := requests[1].Header["X-Key"]; sent {
		t.Error("a sender with no user sent the header")
	}
}

func TestBadRequestsAreRefusedWithoutQuotingThem(t *testing.T) {
	s := fixture.ScheduleOf(fixture.EvenTraffic(1, 0, fixture.Attributes{"user": "a"}))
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
			_, err = New(request, s, time.Minute)
		}
		fixture.WantError(t, err, c.want)
	}
}
