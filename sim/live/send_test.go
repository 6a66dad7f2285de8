package live

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

func TestScheduleIsOpenLoop(t *testing.T) {
	const count = 20
	var arrived atomic.Int32
	all := make(chan struct{})
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		// No request is answered until all have come.
		if arrived.Add(1) == count {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
	})
	r := sendTo(t.Context(), get(address), scheduleOf(evenTraffic(count, 5*time.Millisecond)), patient)
	for _, record := range r.Records {
		if record.Recorded != limiter.Admitted || record.At < record.Planned {
			t.Errorf("record %+v was not admitted, or was sent early", record)
		}
	}
	if f := r.Figures(); f.Admitted.Count != count || time.Duration(f.Admitted.Max) < (count-1)*5*time.Millisecond {
		t.Errorf("the first request waited for the last, but the latencies are %+v", f.Admitted)
	}
}

func TestBoundDelaysRequestsAndLatencyShowsIt(t *testing.T) {
	const service = 60 * time.Millisecond
	var now atomic.Int32
	address := serve(t, func(http.ResponseWriter, *http.Request) {
		if now.Add(1) > 2 {
			t.Error("over two requests in flight")
		}
		time.Sleep(service)
		now.Add(-1)
	})
	r := sendTo(t.Context(), get(address), scheduleOf(evenTraffic(10, 0)), Options{MaxInFlight: 2, Timeout: time.Minute})
	if got := time.Duration(r.Figures().Admitted.Max); got < 5*service {
		t.Errorf("the longest latency is %s, which hides the wait to be sent", got)
	}
	if got := doubtRules(r); !r.Bounded || !slices.Equal(got, []string{"schedule-not-held"}) {
		t.Errorf("bounded %t, doubts %v", r.Bounded, got)
	}
}

func TestServerThatHangsCannotStretchTheLoad(t *testing.T) {
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	r := sendTo(t.Context(), get(address), scheduleOf(evenTraffic(200, 0)), Options{MaxInFlight: 2, Timeout: 100 * time.Millisecond})
	f := r.Figures()
	if f.Failed != 200 || len(f.Causes) != 2 || f.Causes[0].Cause != causeNotSent || f.Causes[1].Cause != causeTimeout {
		t.Errorf("%d failed, by %v", f.Failed, f.Causes)
	}
}

func TestInterruptKeepsWhatWasSent(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	address := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	r := sendTo(ctx, get(address), scheduleOf(evenTraffic(5, time.Hour)), patient)
	if len(r.Records) != 1 || r.Cause(&r.Records[0]) != causeInterrupted || r.Traffic.End >= time.Hour {
		t.Errorf("records %+v, end %s", r.Records, r.Traffic.End)
	}
}

func TestAnswers(t *testing.T) {
	status := func(code int) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/elsewhere" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(code)
		})
	}
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	cutShort := serve(t, func(w http.ResponseWriter, _ *http.Request) {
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
		r := sendTo(t.Context(), get(c.address), scheduleOf(evenTraffic(1, 0)), patient)
		if got := &r.Records[0]; got.Recorded != c.verdict || r.Cause(got) != c.cause {
			t.Errorf("got %s %q, want %s %q", got.Recorded, r.Cause(got), c.verdict, c.cause)
		}
	}
}

func TestNoRequestIsSentTwice(t *testing.T) {
	var arrived atomic.Int32
	address := serve(t, func(http.ResponseWriter, *http.Request) {
		if arrived.Add(1)%2 == 0 {
			panic(http.ErrAbortHandler) // hangs up on a connection that was used before
		}
	})
	r := sendTo(t.Context(), get(address), scheduleOf(evenTraffic(10, 0)), Options{MaxInFlight: 1, Timeout: time.Minute})
	if failed := r.Figures().Failed; arrived.Load() != 10 || failed != 5 {
		t.Errorf("the server saw %d of 10 requests, and %d failed, not 5", arrived.Load(), failed)
	}
}

func TestOnlyWhatALimiterWouldSeeIsSent(t *testing.T) {
	traffic := evenTraffic(0, 0)
	traffic.Start, traffic.End, traffic.Replicas = time.Hour, time.Hour+time.Second, 2
	traffic.Open = sim.Stored([]limiter.Event{
		{At: time.Minute}, // only warms the buckets
		{At: time.Hour, Recorded: limiter.Exempt},
		{At: time.Hour, Recorded: limiter.Failed},
		{At: time.Hour + time.Millisecond, Recorded: limiter.Rejected, Refusal: 3, Replica: 1, Tokens: 9, Noisy: true},
	})
	var arrived atomic.Int32
	r := sendTo(t.Context(), get(serve(t, func(http.ResponseWriter, *http.Request) { arrived.Add(1) })), scheduleOf(traffic), patient)
	if arrived.Load() != 1 || len(r.Records) != 2 || r.Records[0].Recorded != limiter.Exempt {
		t.Fatalf("%d arrived; records %+v", arrived.Load(), r.Records)
	}
	got := r.Records[1]
	want := Record{Event: limiter.Event{At: got.At, Latency: got.Latency, Recorded: limiter.Admitted, Tokens: limiter.NoTokens, Noisy: true}, Planned: time.Millisecond}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestShardsShareTheEventsAndTheClock(t *testing.T) {
	traffic, address := evenTraffic(10, time.Millisecond), serve(t, func(http.ResponseWriter, *http.Request) {})
	options := patient
	options.StartAt = time.Now().Add(50 * time.Millisecond).Round(0)
	var planned []time.Duration
	for index := range 3 {
		began := time.Since(options.StartAt)
		r := sendTo(t.Context(), get(address), must(NewSchedule(t.Context(), traffic, Shard{index, 3})), options)
		for _, record := range r.Records {
			if planned = append(planned, record.Planned); record.At < began-time.Millisecond {
				t.Errorf("shard %d began at %s, yet sent at %s", index, began, record.At)
			}
		}
	}
	if slices.Sort(planned); len(planned) != 10 || len(slices.Compact(planned)) != 10 {
		t.Errorf("the shards sent %v", planned)
	}
	for _, bad := range []string{"2/2", "-1/2", "1", "a/b", "0/0", ""} {
		wantError(t, new(Shard).Set(bad), "from 0 to N-1")
	}
	_, err := NewSchedule(t.Context(), traffic, Shard{10, 11})
	wantError(t, err, "nothing to send")
}

func TestDoubtsBeginOverOnePercent(t *testing.T) {
	for bad, want := range [][]string{nil, nil, nil, {"schedule-not-held", "requests-failed"}} {
		r := newRecording(scheduleOf(evenTraffic(200, 0)), patient)
		for i := range r.Records {
			r.Records[i].Recorded, r.Records[i].At = limiter.Admitted, LateAfter
			if i < bad {
				r.Records[i] = Record{Event: limiter.Event{At: LateAfter + 1, Recorded: limiter.Failed}, cause: r.causes.number(causeTimeout)}
			}
		}
		if got := doubtRules(r); !slices.Equal(got, want) {
			t.Errorf("%d of 200: got %v, want %v", bad, got, want)
		}
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var times []time.Duration
	for i := range 150 {
		times = append(times, time.Duration(150-i))
	}
	if got, want := percentiles(times), (Percentiles{Count: 150, P50: 75, P90: 135, P99: 149, Max: 150}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestGovernorGivesBackTheCoresWhenBehind(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	g := newGovernor(true)
	for range 100 {
		g.observe(20 * time.Millisecond)
		for range 20 {
			g.observe(tick)
		}
	}
	if runtime.GOMAXPROCS(0) != 1 {
		t.Error("passing hiccups released the cores")
	}
	for range 10 {
		g.observe(10 * time.Millisecond)
	}
	if runtime.GOMAXPROCS(0) != 2 {
		t.Error("steady lag did not release the cores")
	}
}
