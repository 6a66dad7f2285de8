package scenarios

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const head = "apiVersion: ratelab/v1\nkind: Scenario\nduration: 1m\n"

func resolve(text string, set map[string]float64) (*Scenario, error) {
	source, err := Parse("s.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return source.Resolve(set)
}

func TestErrorsGiveThePositionAndTheCause(t *testing.T) {
	const stream = "streams:\n- name: a\n  rate: 1/s\n"
	for _, c := range []struct{ body, want string }{
		{stream + "  sendrs: 3", `s.yaml:7:3: error: a stream has no key "sendrs"; the nearest is "senders"`},
		{"streams:\n- name: a\n  rat: 1/s", `s.yaml:6:3: error: a stream has no key "rat"; the nearest is "rate"`},
		{"streams:\n- name: a", "s.yaml:5:3: error: the stream has no rate"},
		{"streams:\n- name: a\n  rate: 100", `s.yaml:6:9: error: "100" is not a rate`},
		{stream + "  rate: 2/s", `s.yaml:7:3: error: "rate" is set twice`},
		{stream + "  senders: 2.5", `s.yaml:7:12: error: "2.5" is not a whole number`},
		{stream + "  start: 30", `s.yaml:7:10: error: "30" is not a duration`},
		{stream + "  start: 2s\n  stop: 1s", "s.yaml:8:9: error: stop must come after start"},
		{stream + "  senders: ${nodes}", `s.yaml:7:12: error: "nodes" is neither a param nor a number`},
		{stream + "  attributes: {namespace: team-{i}}", "s.yaml:7: error: a value with braces has no quotes"},
		{stream + "  attributes:\n    user: {i}", "s.yaml:8:11: error: YAML reads this value as a mapping"},
		{stream + "  attributes:\n    user: {i}-x", "s.yaml:8: error: a value with braces has no quotes"},
		{stream + "expect:\n- {maxRejected: ${n}}", "s.yaml:8: error: a value with braces has no quotes"},
		{stream + "  attributes:\n    user: u{i}\n   x: y", "this is not valid YAML"},
		{stream + "  attributes:\n    user: u{j}", `s.yaml:8:11: error: "{j}" is not a placeholder`},
		{stream + "  attributes:\n    user: u{i%0}", "divides by 0"},
		{stream + "  attributes:\n    api: event.k8s.io", "there is no API group"},
		{stream + "  attributes:\n    source:\n      host: a", "with dots"},
		{stream + "  tokens: {median: 9, p99: 1}", "a p99 that is no lower"},
		{stream + "- name: a\n  rate: 1/s", `s.yaml:7:3: error: the stream on line 5 is also named "a"`},
		{stream + "  match: {user: x}", "rate has no meaning beside match"},
		{stream + "faults: [{restart: 0}]", "a restart has no at"},
		{stream + "faults: [{unenforced: 9s, every: 5s}]", "longer than the period"},
		{stream + "expect: [{stream: a}]", "checks nothing"},
		{stream + "expect: [{maxRejected: 0.1}]", "could be a share or a count"},
		{stream + "---\nkind: Scenario", "s.yaml:8:1: error: a second document"},
		{"streams: [{name: a, match: {user: x}}]", "has no trace"},
		{"```", "a Markdown fence"},
		{"seed:\u00a01\nstreams: []", "not tabs or no-break spaces"},
		{"streams: []", "no streams"},
		{"x: &a [*a]", "s.yaml:"},
		{"streams: [{name: a, rate: [{at: 2s, rate: 1/s}, {at: 1s, rate: 1/s}]}]", "comes before"},
		{stream + "  client: curl", `"curl" is not known here`},
		{stream + "  client: {}", "the client has no settings"},
		{stream + "  client: {recorder: new}", `there is no recorder "new"`},
		{stream + "  client: {recorder: core, retries: 1}", "retries has no meaning for a recorder"},
		{stream + "  client: {qps: 0}", "a qps of 0 is ambiguous"},
		{stream + "  client: {preset: openai, burst: 5}", "burst has no meaning for a client with no throttle"},
		{stream + "  client: {preset: client-go, jitter: 5%}", "jitter has no meaning for client-go"},
		{stream + "  client: {jitter: 0.25}", "is not a share"},
		{stream + "  client: {backoff: 2s, maxBackoff: 1s}", "maxBackoff is shorter than backoff"},
		{stream + "  client: {retries: 1001}", "the limit of 1,000 retries"},
		{stream + "  workers: 2\n  latency: 1s", "rate has no meaning beside workers"},
		{"streams: [{name: a, workers: 2}]", "workers need a latency"},
		{"streams: [{name: a, workers: 2, client: kubelet}]", "a recorder never makes its caller wait"},
	} {
		body, want := c.body, c.want
		_, err := resolve(head+body, nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "error:") != 1 {
			t.Errorf("%s\ngot %v\nwant one error: %s", body, err, want)
		}
	}
}

func TestSpellingsThatMeanTheSame(t *testing.T) {
	streams := func(text string) []Stream {
		s, err := resolve(text, map[string]float64{"n": 25})
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		s.Streams[0].Position = Position{}
		return s.Streams
	}
	const start = head + "params: {n: 1}\nstreams:\n"
	want := streams(start + "- {name: a, rate: 2.5/s, senders: 3, stop: 36h, noisy: true, arrival: even}")
	for _, text := range []string{
		start + "- {Name: a, RATE: 150 / min, senders: 3.0, stop: 1d12h, noisy: yes, arrival: Even, count: }",
		start + "- name: a\n  rate: ${n*0.1}/s\n  senders: ${n/10}\n  stop: 1.5 days\n" +
			"  <<: {noisy: true, arrival: even, name: b}",
		"\ufeff---\r\n" + strings.ReplaceAll(start, "\n", "\r\n") +
			"- {name: a, rate: 5/2s, senders: 3, stop: 2160m, noisy: true, arrival: even}\r\n---\r\n",
	} {
		if got := streams(text); !reflect.DeepEqual(got, want) || !Recognize([]byte(text)) {
			t.Errorf("%s\ngot  %+v\nwant %+v", text, got, want)
		}
	}
	if want[0].Stop != 36*time.Hour || want[0].Rate[0].PerSecond.String() != "5/2" {
		t.Errorf("got %+v", want)
	}
}

func TestTracesAreNotTakenForScenarios(t *testing.T) {
	for _, text := range []string{
		"time,stream\n0,scenario\n",
		`{"kind":"Event","apiVersion":"audit.k8s.io/v1","userAgent":"ratelab/v1","requestObject":{"kind":"Scenario"}}`,
		"apiVersion: v1\nitems:\n- involvedObject:\n    kind: Scenario\nkind: List\n",
	} {
		if Recognize([]byte(text)) {
			t.Errorf("%s is taken for a scenario", text)
		}
	}
}

func TestExpectationsAreInclusiveAndExact(t *testing.T) {
	s, err := resolve(head+"streams: [{name: a, rate: 1/s}]\n"+
		"expect: [{maxRejected: 0.7%}, {minRejected: 7}, {maxRejected: 0}]", nil)
	if err != nil {
		t.Fatal(err)
	}
	share, count, none := s.Expect[0], s.Expect[1], s.Expect[2]
	if !share.Met(1000, 7) || share.Met(999, 7) || !count.Met(9, 7) || count.Met(9, 6) || !none.Met(1, 0) ||
		none.Met(0, 0) {
		t.Error("a bound is off at its edge")
	}
}
