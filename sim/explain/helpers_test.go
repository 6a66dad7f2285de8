package explain_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/sim/explain"
	"github.com/ratelab/ratelab/sim/job"
)

var epoch = time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)

// A write is one request to a test server.
type write struct {
	at                      time.Duration
	namespace, user, object string
}

// poisson returns one sender's writes, each about an object of its own.
func poisson(namespace, user string, perSecond, from, to float64) (writes []write) {
	random := rand.New(rand.NewChaCha8([32]byte([]byte(fmt.Sprintf("%-32.32s", fmt.Sprint(from, namespace, user))))))
	for at := from + random.ExpFloat64()/perSecond; at < to; at += random.ExpFloat64() / perSecond {
		writes = append(writes, write{time.Duration(at * 1e9), namespace, user, fmt.Sprint("pod-", at)})
	}
	return writes
}

func merged(streams ...[]write) []write {
	return slices.SortedStableFunc(slices.Values(slices.Concat(streams...)), func(a, b write) int {
		return cmp.Compare(a.at, b.at)
	})
}

// A limit is a test server's own EventRateLimit limit, which shares no code with ratelab's.
type limit struct {
	typ                   string
	qps, burst, cacheSize int
}

// auditLines decides the writes, each a little after it arrives, and returns the server's audit log.
func auditLines(writes []write, limits ...limit) (lines []string) {
	type bucket struct {
		key string
		*rate.Limiter
	}
	caches := make([][]bucket, len(limits)) // the most recently used is last
	for i, w := range writes {
		arrived := epoch.Add(w.at)
		var messages []string
		for n, l := range limits {
			key := map[string]string{"Namespace": w.namespace, "User": w.user, "SourceAndObject": w.object}[l.typ]
			b := bucket{key, rate.NewLimiter(rate.Limit(l.qps), l.burst)}
			if at := slices.IndexFunc(caches[n], func(b bucket) bool { return b.key == key }); at >= 0 {
				b = caches[n][at]
				caches[n] = slices.Delete(caches[n], at, at+1)
			}
			caches[n] = append(caches[n], b)
			caches[n] = caches[n][max(0, len(caches[n])-cmp.Or(l.cacheSize, 4096)):]
			if !b.AllowN(arrived.Add(300*time.Microsecond), 1) {
				messages = append(messages, "limit reached on type "+l.typ)
			}
		}
		status, took := `{"code":201}`, 4*time.Millisecond
		if messages != nil {
			status = fmt.Sprintf(`{"status":"Failure","message":"[%s]","code":429}`, strings.Join(messages, ", "))
			took = time.Millisecond
		}
		const micro = "2006-01-02T15:04:05.000000Z"
		lines = append(lines, fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Request",`+
			`"auditID":"%d-%d","stage":"ResponseComplete","requestURI":"/api/v1/namespaces/%[3]s/events",`+
			`"verb":"create",`+
			`"user":{"username":%q},"objectRef":{"resource":"events","namespace":%[3]q,"apiVersion":"v1"},`+
			`"responseStatus":%[5]s,"requestObject":{"kind":"Event","involvedObject":{"kind":"Pod","name":%q},`+
			`"source":{"component":"app"}},"requestReceivedTimestamp":%q,"stageTimestamp":%q}`,
			i, w.at, w.namespace, w.user, status, w.object, arrived.Format(micro), arrived.Add(took).Format(micro)))
	}
	return lines
}

func save(t testing.TB, name string, lines []string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A span is a range in JSON.
type span [2]*float64

func (s span) holds(value float64) bool {
	return (s[0] == nil || *s[0] <= value) && (s[1] == nil || value <= *s[1])
}

func (s span) String() string {
	text, _ := json.Marshal(s)
	return string(text)
}

type sender struct {
	Namespace, User string
	Rejected        int
}

type foundLimit struct {
	Type, Name, KeyedBy, Key, Opens               string
	Fits                                          bool
	Rejected                                      int
	QPS, Burst, CacheSize, Rate, Window, Capacity float64
	QPSRange, BurstRange, CacheSizeRange          span
	RateRange, WindowRange, CapacityRange         span
}

type foundIncident struct {
	From, To    float64
	Limit       string
	Rejected    int
	Culprit     *sender
	Victims     []sender
	AfterChange *struct{ Rejected, VictimsRejected int }
}

// An answer is the report, as JSON and as text.
type answer struct {
	Rejected   int
	Namespaces []struct {
		Name             string
		Events, Rejected int
	}
	Limits    []foundLimit
	Incidents []foundIncident
	HeldBack  []struct {
		Cause, User, Component, Object string
		QPS, Burst                     float64
	}

	text        string // on one line
	explanation *explain.Explanation
}

func explained(t testing.TB, paths ...string) *answer {
	t.Helper()
	return explainedWith(t, job.Options{Traffic: paths})
}

func explainedWith(t testing.TB, o job.Options) *answer {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	explain.Prepare(&o)
	j, err := job.Open(o)
	check(err)
	e, err := explain.Explain(t.Context(), j)
	check(err)
	a := &answer{explanation: e}
	var text, data bytes.Buffer
	check(e.Output().Write(&text, "table"))
	check(e.Output().Write(&data, "json"))
	check(json.Unmarshal(data.Bytes(), a))
	a.text = strings.Join(strings.Fields(text.String()), " ")
	return a
}

func (a *answer) says(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(a.text, phrase) {
			t.Errorf("the report does not say %q:\n%s", phrase, a.text)
		}
	}
}

// finds checks that the limits are just these, that each range holds the truth, and that the best fits are near it.
func (a *answer) finds(t *testing.T, tolerance float64, limits ...limit) {
	t.Helper()
	if len(a.Limits) != len(limits) {
		t.Fatalf("found %+v, want %+v", a.Limits, limits)
	}
	for i, want := range limits {
		got, qps, burst := a.Limits[i], float64(want.qps), float64(want.burst)
		holds := got.QPSRange.holds(qps) && got.BurstRange.holds(burst) &&
			got.CacheSizeRange.holds(float64(cmp.Or(want.cacheSize, 4096)))
		near := math.Abs(got.QPS/qps-1) <= tolerance && math.Abs(got.Burst/burst-1) <= tolerance
		if got.Type != want.typ || !got.Fits || !holds || !near {
			t.Errorf("found %+v, want %+v", got, want)
		}
	}
}
