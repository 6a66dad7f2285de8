package live

import (
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/live/livetest"
)

var nginxLimit = eventlimit.Policy{{Type: eventlimit.Server, QPS: 100, Burst: 51}}

func TestPredictionHoldsAgainstNginx(t *testing.T) {
	t.Parallel()
	nginx := livetest.StartNginx(t, 100, 50)
	result := predict(t, sendTo(t.Context(), get(nginx.Limited), scheduleOf(evenTraffic(2000, 2*time.Millisecond)), patient), nginxLimit)
	wantWithinOnePercent(t, "nginx", result.Rejected, result.Recorded.Rejected)
	if len(result.Recorded.Partings) > 0 || result.Recorded.Failed > 0 {
		t.Errorf("recorded %+v", result.Recorded)
	}
}

func TestLapseInNginxIsFoundToWithinASecond(t *testing.T) {
	t.Parallel()
	nginx, options := livetest.StartNginx(t, 100, 50), patient
	options.StartAt = time.Now()
	switched := make(chan time.Duration, 2)
	go func() {
		for _, on := range []bool{false, true} {
			time.Sleep(2500 * time.Millisecond)
			if err := nginx.Enforce(on); err != nil {
				t.Error(err)
			}
			switched <- time.Since(options.StartAt)
		}
	}()
	r := sendTo(t.Context(), get(nginx.Limited), scheduleOf(evenTraffic(2000, 4*time.Millisecond)), options)
	off, on, partings := <-switched, <-switched, predict(t, r, nginxLimit).Recorded.Partings
	t.Logf("off from %s to %s; found %+v", off, on, partings)
	if len(partings) != 1 || (time.Duration(partings[0].From)-off).Abs() > time.Second || (time.Duration(partings[0].To)-on).Abs() > time.Second {
		t.Error("the lapse was not found to within a second")
	}
}

func wantWithinOnePercent(t *testing.T, what string, predicted, observed int64) {
	t.Helper()
	t.Logf("%s: predicted %d rejections, observed %d", what, predicted, observed)
	if observed == 0 || 100*max(predicted-observed, observed-predicted) > observed {
		t.Errorf("%s: they are not within 1%%", what)
	}
}
