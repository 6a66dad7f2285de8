package live

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

type attributes = map[string]string

var patient = Options{MaxInFlight: 100, Timeout: 30 * time.Second}

// evenTraffic has count events, a gap apart, from each sender in turn.
func evenTraffic(count int, gap time.Duration, senders ...attributes) *sim.Traffic {
	table := &limiter.Senders{Count: max(1, len(senders)), Columns: map[string]limiter.Column{}}
	for sender, values := range senders {
		for name, value := range values {
			column := table.Columns[name]
			if column.IDs == nil {
				column.IDs = slices.Repeat([]int32{limiter.Unset}, len(senders))
			}
			column.IDs[sender], column.Values = int32(len(column.Values)), append(column.Values, value)
			table.Columns[name] = column
		}
	}
	events := make([]limiter.Event, count)
	for i := range events {
		events[i] = limiter.Event{At: time.Duration(i) * gap, Sender: int32(i % table.Count), Tokens: limiter.NoTokens}
	}
	return &sim.Traffic{Name: "test", Senders: table, Streams: []string{"all"}, Replicas: 1, End: time.Duration(count) * gap, Open: sim.Stored(events)}
}

// must unwraps a result that no test expects to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func scheduleOf(traffic *sim.Traffic) *Schedule {
	return must(NewSchedule(context.Background(), traffic, Shard{}))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func sendTo(ctx context.Context, request *Request, s *Schedule, options Options) *Recording {
	endpoint := must(NewEndpoint(request, s))
	defer endpoint.Close()
	return Send(ctx, s, endpoint, options)
}

func get(address string) *Request { return must(ParseRequest("", address, nil, "")) }

func predict(t *testing.T, r *Recording, policy limiter.Policy) *sim.Result {
	candidate := must(sim.Bind(r.Traffic, "limits", policy))
	return must(sim.Run(t.Context(), r.Traffic, limiter.Faults{}, []sim.Candidate{candidate}))[0]
}

func doubtRules(r *Recording) (rules []string) {
	for _, doubt := range r.Doubts(r.Figures()) {
		rules = append(rules, doubt.Rule)
	}
	return rules
}

// wantError checks that an error says one thing, and keeps the tests' secret.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got error %v, want one with %q and no secret", err, want)
	}
}
