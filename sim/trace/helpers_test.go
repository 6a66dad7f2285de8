package trace

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/decisions"
)

func read(t testing.TB, text string, o Options) (*sim.Traffic, error) {
	o.Stdin = strings.NewReader(text)
	return Read(t.Context(), []string{"-"}, withKinds(o))
}

// withKinds adds what the command takes from the kinds of limiter.
func withKinds(o Options) Options {
	kind := config.AnyKind()
	o.Keys, o.RejectedBy = kind.Keys, kind.RejectedBy
	return o
}

func mustRead(t testing.TB, text string) *sim.Traffic {
	t.Helper()
	traffic, err := read(t, text, Options{})
	if err != nil {
		t.Fatal(err)
	}
	return traffic
}

// inFolder writes files into a new working folder.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func mustReadFiles(t *testing.T, o Options, args ...string) *sim.Traffic {
	t.Helper()
	traffic, err := Read(t.Context(), args, withKinds(o))
	if err != nil {
		t.Fatal(err)
	}
	return traffic
}

// describe writes each event on a line, with only what is set.
func describe(t *sim.Traffic) (lines []string) {
	attributes := decisions.InUsualOrder(t.Senders.Attributes())
	for e := range t.Events {
		words := []string{e.At.String()}
		add := func(set bool, format string, args ...any) {
			if set {
				words = append(words, fmt.Sprintf(format, args...))
			}
		}
		add(t.Streams[e.Stream] != onlyStream, "[%s]", t.Streams[e.Stream])
		add(e.Noisy, "noisy")
		add(t.Replicas > 1, "@%d", e.Replica)
		for _, name := range attributes {
			value, set := t.Senders.Columns[name].Value(e.Sender)
			add(set, "%s=%s", name, value)
		}
		add(e.Tokens != limiter.NoTokens, "%d tokens", e.Tokens)
		add(e.Latency != 0, "took %s", e.Latency)
		add(e.Observed != limiter.Unknown, "%s", e.Observed)
		if e.RejectedBy != 0 {
			words = append(words, "by", strings.Join(t.RejectedBy[e.RejectedBy], " and "))
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func wantEvents(t *testing.T, traffic *sim.Traffic, want ...string) {
	t.Helper()
	if got := describe(traffic); !slices.Equal(got, want) {
		t.Errorf("the events are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func wantNote(t *testing.T, traffic *sim.Traffic, part string) {
	t.Helper()
	if notes := strings.Join(traffic.Notes, "\n"); !strings.Contains(notes, part) {
		t.Errorf("the notes lack %q:\n%s", part, notes)
	}
}

func wantFindings(t *testing.T, traffic *sim.Traffic, rules ...string) {
	t.Helper()
	if !slices.EqualFunc(traffic.Findings, rules, func(f limiter.Finding, rule string) bool { return f.Rule == rule }) {
		t.Errorf("the findings are %v, want %v", traffic.Findings, rules)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, want one with %q", err, part)
		}
	}
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("compressing failed")
	}
	return packed.String()
}

var noon = time.Date(2026, 3, 14, 12, 0, 0, 0, time.UTC)

const (
	stageReceived = "RequestReceived"
	stageComplete = "ResponseComplete"
	stagePanic    = "Panic"
)

// logged is a line of an audit log. Its zero value is alice's successful create of ci/e at Metadata level.
type logged struct {
	at                                                  time.Duration
	id, stage, verb, query, resource, group, name, more string
	status                                              string
}

func (l logged) String() string {
	stamp := noon.Add(l.at).Format("2006-01-02T15:04:05.000000Z")
	resource := cmp.Or(l.resource, "events")
	return fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request","auditID":%q,"stage":%q,`+
		`"requestURI":"/api/v1/namespaces/ci/%s%s","verb":%q,`+
		`"user":{"username":"alice"},"objectRef":{"resource":%q,"apiGroup":%q,"namespace":"ci","name":%q},`+
		`"responseStatus":{%s}%s,`+
		`"requestReceivedTimestamp":%[11]q,"stageTimestamp":%[11]q}`+"\n",
		fmt.Sprintf("%036s", cmp.Or(l.id, l.at.String())), // as long as a UUID
		cmp.Or(l.stage, stageComplete), resource, l.query, cmp.Or(l.verb, "create"),
		resource, l.group, cmp.Or(l.name, "e"), cmp.Or(l.status, `"code":201`), l.more, stamp)
}

func logOf(lines ...logged) string {
	var log strings.Builder
	for _, l := range lines {
		log.WriteString(l.String())
	}
	return log.String()
}

// steady returns ten creates a second, from one second until another.
func steady(id string, from, to int) string {
	var lines []logged
	for i := from * 10; i < to*10; i++ {
		lines = append(lines, logged{at: time.Duration(i) * time.Second / 10, id: fmt.Sprint(id, i)})
	}
	return logOf(lines...)
}
