package apf_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/corpustest"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf"
	"github.com/ratelab/ratelab/limiter/apf/engine"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

func corpusFile(t *testing.T, name string) string {
	t.Helper()
	corpus := corpustest.Dir(t)
	data, err := os.ReadFile(filepath.Join(corpus, "apf", name))
	must(t, err)
	if strings.HasSuffix(name, ".gz") {
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		must(t, err)
		data, err = io.ReadAll(unzipped)
		must(t, err)
	}
	return string(data)
}

func corpusTable(t *testing.T, name string) []row {
	reader := csv.NewReader(strings.NewReader(corpusFile(t, name)))
	if strings.HasSuffix(name, ".tsv") {
		reader.Comma = '\t'
	}
	records, err := reader.ReadAll()
	must(t, err)
	var rows []row
	for _, record := range records[1:] {
		r := row{}
		for i, column := range records[0] {
			r[column] = record[i]
		}
		rows = append(rows, r)
	}
	return rows
}

func number(t *testing.T, text string) float64 {
	n, err := strconv.ParseFloat(text, 64)
	must(t, err)
	return n
}

func seconds(t *testing.T, text string) time.Duration {
	return time.Duration(number(t, text)*1e9 + 0.5)
}

func TestObservedClassification(t *testing.T) {
	c, rows := load(t, corpusFile(t, "classify.yaml"), 600), corpusTable(t, "classify.csv")
	if len(rows) != 518 {
		t.Errorf("got %d requests", len(rows))
	}
	for i, class := range classify(t, c, apf.Server{}, rows...) {
		if schema, level := names(c, class); schema != rows[i]["flow_schema"] || level != rows[i]["priority_level"] {
			t.Errorf("got %s and %s for %v", schema, level, rows[i])
		}
	}
}

func TestObservedSeats(t *testing.T) {
	c, newer := load(t, corpusFile(t, "seats.yaml"), 600), 0
	for _, r := range corpusTable(t, "seats.csv") {
		metrics := fmt.Sprintf("apiserver_resource_objects{resource=%[1]q} %[2]s\n"+
			"apiserver_resource_size_estimate_bytes{resource=%[1]q} %[3]g\n",
			r["resource"], r["objects"], number(t, r["objects"])*number(t, r["object_bytes"]))
		storage, err := work.ReadMetrics(strings.NewReader(metrics))
		must(t, err)
		want := work.Estimate{
			Seats: int(number(t, r["want_seats"])), FinalSeats: int(number(t, r["want_final_seats"])),
			Linger: seconds(t, r["want_linger"]),
		}
		if r["verb"] == "watch" && !strings.Contains(r["query"], "resourceVersion") {
			// Kubernetes 1.34 charged these 1. Later releases price them as the list that they start with.
			newer++
			want = classify(t, c, apf.Server{Storage: storage},
				row{"user": r["user"], "verb": "list", "resource": r["resource"]})[0].Work
		}
		if got := classify(t, c, apf.Server{Storage: storage}, r)[0].Work; got != want {
			t.Errorf("got %+v, want %+v, for %v", got, want, r)
		}
	}
	if newer != 2 {
		t.Errorf("%d requests were priced as a later release does, not 2", newer)
	}
}

type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string
	User                             auditUser
	ImpersonatedUser                 *auditUser
	ObjectRef                        struct{ Resource, Subresource, APIGroup, Namespace, Name string }
	ResponseStatus                   struct{ Code int }
	RequestReceivedTimestamp         time.Time
}

type auditUser struct {
	Username string
	Groups   []string
}

// readLog returns the first record of each request, by time of arrival, and its attributes.
// The runs open their watches at the start and keep them to the end.
func readLog(t *testing.T, name string) (events []auditEvent, rows []row) {
	seen := map[string]bool{}
	for line := range strings.Lines(corpusFile(t, name)) {
		var e auditEvent
		must(t, json.Unmarshal([]byte(line), &e))
		if !seen[e.AuditID] {
			seen[e.AuditID], events = true, append(events, e)
		}
	}
	slices.SortStableFunc(events, func(a, b auditEvent) int {
		return a.RequestReceivedTimestamp.Compare(b.RequestReceivedTimestamp)
	})
	var watches work.Watches
	for _, e := range events {
		who, ref := cmp.Or(e.ImpersonatedUser, &e.User), e.ObjectRef
		target, query, _ := strings.Cut(e.RequestURI, "?")
		if ref.Resource != "" {
			target = ref.Resource + "." + ref.APIGroup + "/" + ref.Subresource
		}
		r := work.Request{Name: ref.Name}
		r.Verb, r.Namespace = e.Verb, ref.Namespace
		r.SetTarget(target)
		r.Query, _ = url.ParseQuery(query)
		if e.Verb == "watch" && e.ResponseStatus.Code == http.StatusOK {
			watches.Open(&r)
		}
		rows = append(rows, row{
			"user": who.Username, "groups": strings.Join(who.Groups, ";"), "verb": e.Verb, "resource": target,
			"namespace": ref.Namespace, "name": ref.Name, "query": query, "watchers": strconv.Itoa(watches.Count(&r)),
		})
	}
	return events, rows
}

// TestObservedRuns holds each request's schema, level and seats against the server's own log. Then it replays the
// run with the execution times in that log, which should reject about as many requests as the server did.
func TestObservedRuns(t *testing.T) {
	for _, run := range corpusTable(t, "MANIFEST.tsv") {
		t.Run(run["name"], func(t *testing.T) {
			var reads, writes int
			const flags = "--max-requests-inflight=%d --max-mutating-requests-inflight=%d"
			_, err := fmt.Sscanf(run["flags"], flags, &reads, &writes)
			must(t, err)
			c := load(t, corpusFile(t, run["name"]+".yaml"), reads+writes)
			storage, err := work.ReadMetrics(strings.NewReader(corpusFile(t, run["name"]+".metrics")))
			if !errors.Is(err, work.ErrNoCounts) {
				must(t, err)
			}
			truth := map[string]row{}
			for _, r := range corpusTable(t, run["name"]+".truth.csv.gz") {
				truth[r["audit_id"]] = r
			}
			events, rows := readLog(t, run["name"]+".log.gz")
			classes := classify(t, c, apf.Server{Storage: storage}, rows...)
			for i, class := range classes {
				want := truth[events[i].AuditID]
				if schema, level := names(c, class); schema != want["flow_schema"] || level != want["priority_level"] {
					t.Fatalf("got %s and %s for %v, want %v", schema, level, rows[i], want)
				}
				got, seats := class.Work, int(number(t, want["seats"]))
				right := got.Seats == seats || got.Guessed && got.Seats < seats
				if !right || got.FinalSeats != int(number(t, want["final_seats"])) {
					t.Fatalf("got %+v for %v, want %v", got, rows[i], want)
				}
			}

			e := engine.New(c, classes, engine.Options{Uptime: seconds(t, run["uptime"])})
			observed, predicted := 0, 0
			for i, latency := range latencies(t, events, truth) {
				at := events[i].RequestReceivedTimestamp.Sub(events[0].RequestReceivedTimestamp)
				e.Arrive(int32(i), &limiter.Event{At: at, Latency: latency, Sender: int32(i)})
			}
			e.Advance(limiter.Forever)
			for _, d := range e.Decisions() {
				if events[d.ID].rejected() {
					observed++
				}
				if d.Reason != engine.Served {
					predicted++
				}
			}
			t.Logf("of %d requests, %d were rejected and %d are predicted to be", len(events), observed, predicted)
			if 10*max(predicted-observed, observed-predicted) > observed {
				t.Error("the prediction is off by more than 10%")
			}
		})
	}
}

func (e *auditEvent) rejected() bool { return e.ResponseStatus.Code == http.StatusTooManyRequests }

// latencies returns how long each request executed. A rejected one never did, so it gets the mean of its like.
func latencies(t *testing.T, events []auditEvent, truth map[string]row) []time.Duration {
	like := func(e auditEvent) string { return e.User.Username + " " + e.Verb + " " + e.ObjectRef.Resource }
	all := make([]time.Duration, len(events))
	sums, counts := map[string]time.Duration{}, map[string]time.Duration{}
	for i, e := range events {
		if !e.rejected() {
			all[i] = seconds(t, cmp.Or(truth[e.AuditID]["execution"], "0"))
			sums[like(e)] += all[i]
			counts[like(e)]++
		}
	}
	for i, e := range events {
		if e.rejected() {
			all[i] = sums[like(e)] / max(1, counts[like(e)])
		}
	}
	return all
}
