package endpoint

import (
	"sync"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/internal/fixture"
	"github.com/ratelab/ratelab/sim/live/livetest"
)

var nginxLimit = eventlimit.Policy{{Type: eventlimit.Server, QPS: 100, Burst: 51}}

func TestPredictionHoldsAgainstNginx(t *testing.T) {
	t.Parallel()
	r := unstalled(t, 100*time.Millisecond, func() *live.Recording {
		return sendTo(
			t.Context(),
			get(livetest.StartNginx(t, 100, 50).Limited),
			fixture.ScheduleOf(fixture.EvenTraffic(2000, 2*time.Millisecond)),
			fixture.Patient,
		)
	})
	result := fixture.Predict(t, r, nginxLimit)
	fixture.WantWithinOnePercent(t, "nginx", result.Rejected, result.Comparison.Rejected)
	if len(result.Comparison.Divergences) > 0 || result.Comparison.Failed > 0 {
		t.Errorf("recorded %+v", result.Comparison)
	}
}

func TestOutageInNginxIsFoundToWithinASecond(t *testing.T) {
	t.Parallel()
	var off, on time.Duration
	r := unstalled(t, 250*time.Millisecond, func() *live.Recording {
		nginx, options := livetest.StartNginx(t, 100, 50), fixture.Patient
		options.StartAt = time.Now()
		enforce := func(on bool) time.Duration {
			time.Sleep(2500 * time.Millisecond)
			if err := nginx.Enforce(on); err != nil {
				t.Error(err)
			}
			return time.Since(options.StartAt)
		}
		var switching sync.WaitGroup
		defer switching.Wait()
		switching.Go(func() { off, on = enforce(false), enforce(true) })
		return sendTo(
			t.Context(),
			get(nginx.Limited),
			fixture.ScheduleOf(fixture.EvenTraffic(2000, 4*time.Millisecond)),
			options,
		)
	})
	divergences := fixture.Predict(t, r, nginxLimit).Comparison.Divergences
	t.Logf("off from %s to %s; found %+v", off, on, divergences)
	if len(divergences) != 1 || (time.Duration(divergences[0].From)-off).Abs() > time.Second ||
		(time.Duration(divergences[0].To)-on).Abs() > time.Second {
		t.Error("the outage was not found to within a second")
	}
}

// unstalled repeats a load that a busy machine held up, since a server decides a
// request when it gets to it. It goes by the latencies alone, never by the
// verdicts, and the last try stands whatever they are.
func unstalled(t *testing.T, tolerated time.Duration, load func() *live.Recording) *live.Recording {
	for try := 1; ; try++ {
		r := load()
		f := r.Stats()
		stall := time.Duration(max(f.Admitted.Max, f.Rejected.Max))
		if stall <= tolerated || try == 4 {
			return r
		}
		t.Logf("try %d stalled for %s", try, stall)
	}
}
