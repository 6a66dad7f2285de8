package endpoint

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

func sendTo(ctx context.Context, request *Request, s *live.Schedule, options live.Options) *live.Recording {
	endpoint := fixture.Must(New(request, s, options.Timeout))
	defer endpoint.Close()
	return live.Send(ctx, s, endpoint, options)
}

func get(address string) *Request { return fixture.Must(ParseRequest("", address, nil, "")) }

func TestAnswers(t *testing.T) {
	status := func(code int) string {
		return fixture.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		})
	}
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	cutShort := fixture.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	})
	for _, c := range []struct {
		address string
		verdict limiter.Verdict
		cause   string
	}{
		{status(204), limiter.Admitted, ""},
		{status(429), limiter.Rejected, ""},
		{status(503), limiter.Failed, "HTTP 503 Service Unavailable"},
		{status(401), limiter.Failed, "HTTP 401 Unauthorized"},
		{status(307), limiter.Failed, "HTTP 307 (redirects are not followed)"},
		{untrusted.URL, limiter.Failed, "TLS certificate not trusted"},
		{"https" + status(200)[len("http"):], limiter.Failed, "the server does not speak TLS"},
		{cutShort, limiter.Failed, "connection lost"},
	} {
		r := sendTo(t.Context(), get(c.address), fixture.ScheduleOf(fixture.EvenTraffic(1, 0)), fixture.Patient)
		if got := &r.Records[0]; got.Observed != c.verdict || r.Cause(got) != c.cause {
			t.Errorf("got %s %q, want %s %q", got.Observed, r.Cause(got), c.verdict, c.cause)
		}
	}
}

func TestNoRequestIsSentTwice(t *testing.T) {
	var arrived atomic.Int32
	address := fixture.Serve(t, func(http.ResponseWriter, *http.Request) {
		if arrived.Add(1)%2 == 0 {
			panic(http.ErrAbortHandler) // hangs up on a connection that was used before
		}
	})
	r := sendTo(
		t.Context(),
		get(address),
		fixture.ScheduleOf(fixture.EvenTraffic(10, 0)),
		live.Options{MaxInFlight: 1, Timeout: time.Minute},
	)
	if failed := r.Stats().Failed; arrived.Load() != 10 || failed != 5 {
		t.Errorf("the server saw %d of 10 requests, and %d failed, not 5", arrived.Load(), failed)
	}
}
