package live_test

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/endpoint"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
)

func sendTo(ctx context.Context, address string, s *live.Schedule, options live.Options) *live.Recording {
	target := fixture.Must(endpoint.New(fixture.Must(endpoint.ParseRequest("", address, nil, "")), s, options.Timeout))
	defer target.Close()
	return live.Send(ctx, s, target, options)
}

func TestScheduleIsOpenLoop(t *testing.T) {
	const count = 20
	var arrived atomic.Int32
	all := make(chan struct{})
	address := fixture.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		// No request is answered until all have come.
		if arrived.Add(1) == count {
			close(all)
		}
		select {
		case <-all:
		case <-r.Context().Done():
		}
	})
	schedule := fixture.ScheduleOf(fixture.EvenTraffic(count, 5*time.Millisecond))
	r := sendTo(t.Context(), address, schedule, fixture.Patient)
	for _, record := range r.Records {
		if record.Observed != limiter.Admitted || record.At < record.Planned {
			t.Errorf("record %+v was not admitted, or was sent early", record)
		}
	}
	if f := r.Stats(); f.Admitted.Count != count || time.Duration(f.Admitted.Max) < (count-1)*5*time.Millisecond {
		t.Errorf("the first request waited for the last, but the latencies are %+v", f.Admitted)
	}
}

func TestBoundDelaysRequestsAndLatencyShowsIt(t *testing.T) {
	const service = 60 * time.Millisecond
	var now atomic.Int32
	address := fixture.Serve(t, func(http.ResponseWriter, *http.Request) {
		if now.Add(1) > 2 {
			t.Error("over two requests in flight")
		}
		time.Sleep(service)
		now.Add(-1)
	})
	r := sendTo(
		t.Context(),
		address,
		fixture.ScheduleOf(fixture.EvenTraffic(10, 0)),
		live.Options{MaxInFlight: 2, Timeout: time.Minute},
	)
	if got := time.Duration(r.Stats().Admitted.Max); got < 5*service {
		t.Errorf("the longest latency is %s, which hides the wait to be sent", got)
	}
	if got := r.Warnings(r.Stats()); !r.Bounded || len(got) != 1 || got[0].Rule != "schedule-not-held" {
		t.Errorf("bounded %t, warnings %v", r.Bounded, got)
	}
}

func TestServerThatHangsCannotStretchTheLoad(t *testing.T) {
	address := fixture.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	r := sendTo(
		t.Context(),
		address,
		fixture.ScheduleOf(fixture.EvenTraffic(200, 0)),
		live.Options{MaxInFlight: 2, Timeout: 100 * time.Millisecond},
	)
	f := r.Stats()
	if f.Failed != 200 || len(f.Causes) != 2 || f.Causes[0].Cause != "not sent: too many in flight" ||
		f.Causes[1].Cause != "timeout" {
		t.Errorf("%d failed, by %v", f.Failed, f.Causes)
	}
}

func TestInterruptKeepsWhatWasSent(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	address := fixture.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	r := sendTo(ctx, address, fixture.ScheduleOf(fixture.EvenTraffic(5, time.Hour)), fixture.Patient)
	if len(r.Records) != 1 || r.Cause(&r.Records[0]) != "interrupted" || r.Traffic.End >= time.Hour {
		t.Errorf("records %+v, end %s", r.Records, r.Traffic.End)
	}
}

func TestOnlyWhatALimiterWouldSeeIsSent(t *testing.T) {
	traffic := fixture.EvenTraffic(0, 0)
	traffic.Start, traffic.End, traffic.Replicas = time.Hour, time.Hour+time.Second, 2
	traffic.Open = sim.Stored([]limiter.Event{
		{At: time.Minute}, // only warms the buckets
		{At: time.Hour, Observed: limiter.Exempt},
		{At: time.Hour, Observed: limiter.Failed},
		{
			At: time.Hour + time.Millisecond, Observed: limiter.Rejected, RejectedBy: 3,
			Replica: 1, Tokens: 9, Noisy: true,
		},
	})
	var arrived atomic.Int32
	r := sendTo(
		t.Context(),
		fixture.Serve(t, func(http.ResponseWriter, *http.Request) { arrived.Add(1) }),
		fixture.ScheduleOf(traffic),
		fixture.Patient,
	)
	if arrived.Load() != 1 || len(r.Records) != 2 || r.Records[0].Observed != limiter.Exempt {
		t.Fatalf("%d arrived; records %+v", arrived.Load(), r.Records)
	}
	got := r.Records[1]
	want := live.Record{
		Event: limiter.Event{
			At:       got.At,
			Latency:  got.Latency,
			Observed: limiter.Admitted,
			Tokens:   limiter.NoTokens,
			Noisy:    true,
		},
		Planned: time.Millisecond,
	}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestShardsShareTheEventsAndTheClock(t *testing.T) {
	traffic, address := fixture.EvenTraffic(
		10,
		time.Millisecond,
	), fixture.Serve(
		t,
		func(http.ResponseWriter, *http.Request) {},
	)
	options := fixture.Patient
	options.StartAt = time.Now().Add(50 * time.Millisecond).Round(0)
	var planned []time.Duration
	for index := range 3 {
		began := time.Since(options.StartAt)
		r := sendTo(
			t.Context(),
			address,
			fixture.Must(live.NewSchedule(t.Context(), traffic, live.Shard{Index: index, Count: 3})),
			options,
		)
		for _, record := range r.Records {
			planned = append(planned, record.Planned)
			if record.At < began-time.Millisecond {
				t.Errorf("shard %d began at %s, yet sent at %s", index, began, record.At)
			}
		}
	}
	if slices.Sort(planned); len(planned) != 10 || len(slices.Compact(planned)) != 10 {
		t.Errorf("the shards sent %v", planned)
	}
	for _, bad := range []string{"2/2", "-1/2", "1", "a/b", "0/0", ""} {
		fixture.WantError(t, new(live.Shard).Set(bad), "from 0 to N-1")
	}
	_, err := live.NewSchedule(t.Context(), traffic, live.Shard{Index: 10, Count: 11})
	fixture.WantError(t, err, "nothing to send")
}
