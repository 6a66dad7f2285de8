package compare

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A server decides a request a little after the time that a trace gives it. To
// learn what that can do to the counts, the traffic is replayed with delays of
// two kinds: every request is late by a random few milliseconds, and now and
// then the server stalls. Each replay has its stalls at other times, so that
// between them they stall every moment of the traffic.
const (
	stallPeriod  = 8                      // a stall begins once in so many times its length
	usualStall   = 100 * time.Millisecond // about the longest wait in the log of a saturated kube-apiserver
	longestStall = 500 * time.Millisecond // a longer spread of latencies is put down to the work, not to a wait

	usualReplays = 16
	mostReplays  = 64
	// Past so many events in all, the replays would slow a run noticeably.
	jitterBudget = 500_000
)

// jitterDelays are the most that a request is late by, outside a stall. The replays take them in turn.
var jitterDelays = [...]time.Duration{
	16 * time.Millisecond, time.Millisecond, 50 * time.Millisecond, 4 * time.Millisecond,
}

// jitter delays and reorders the events of one replay.
type jitter struct {
	random              *rand.Rand
	delay, stall, phase time.Duration
	failedSpend         bool          // a request that failed may have reached the limiter first
	latest              time.Duration // times never move back
}

func newJitter(replay int, stall time.Duration) *jitter {
	_, fraction := math.Modf(float64(replay) * math.Phi) // the golden ratio spreads any number of phases evenly
	return &jitter{
		random: rand.New(rand.NewPCG(uint64(replay), 0)), delay: jitterDelays[replay%len(jitterDelays)],
		stall: stall, phase: time.Duration(fraction * float64(stallPeriod*stall)), failedSpend: replay%2 == 1,
	}
}

// reorder shuffles the events that are within one delay of each other. The times stay where they are.
func (j *jitter) reorder(events []limiter.Event) {
	first := 0
	for i := range events {
		if events[i].At >= events[first].At+j.delay {
			first = i
		}
		if i > first {
			a, b := &events[i], &events[first+j.random.IntN(i-first+1)]
			aAt, bAt := a.At, b.At
			*a, *b = *b, *a
			a.At, b.At = aAt, bAt
		}
	}
}

// postpone delays each event by a random time, and to the end of any stall that it falls in.
func (j *jitter) postpone(events []limiter.Event) {
	period := stallPeriod * j.stall
	for i := range events {
		event := &events[i]
		stalled := max(0, j.stall-(event.At+j.phase)%period)
		j.latest = max(j.latest, event.At+stalled+time.Duration(j.random.Int64N(int64(j.delay))))
		event.At = j.latest
		if j.failedSpend && event.Observed == limiter.Failed {
			event.Observed = limiter.Unknown
		}
	}
}

// measureJitter finds how far jitter can move each of the comparison's counts.
func (c *Counter) measureJitter(ctx context.Context, faults limiter.Faults) error {
	if c.all.observed.total+c.all.predicted.total == 0 || c.isLongAndExact() {
		return nil
	}
	t := c.traffic.SeenBy(c.binding)
	done := 0
	for c.wantsReplay(done) {
		count := c.certainReplays(done)
		if err := c.replaySideBySide(ctx, t, faults, done, count); err != nil {
			return err
		}
		done += count
	}
	c.stoppedEarly = done < usualReplays
	return nil
}

// isLongAndExact is true of long traffic in which every limit rejected just as predicted in every window,
// as in a file that ratelab wrote. No range could change that result, so none is worth its replays.
func (c *Counter) isLongAndExact() bool {
	return c.compared >= jitterBudget && c.unnamed == 0 &&
		!slices.ContainsFunc(c.counts(), func(n *count) bool { return n.observedGaps != span{} })
}

// certainReplays returns how many more replays wantsReplay will ask for whatever they find, given that it wants one.
func (c *Counter) certainReplays(done int) int {
	if done == 0 || done >= usualReplays || c.replayed == 0 {
		return 1
	}
	wanted := usualReplays
	if c.all.observed.total == 0 {
		wanted = len(jitterDelays)
	}
	events := c.replayed / int64(done)
	withinBudget := (jitterBudget - c.replayed + events - 1) / events
	return max(1, min(wanted-done, int(withinBudget)))
}

// replaySideBySide makes some replays, numbered from first. The order in which they end changes nothing.
func (c *Counter) replaySideBySide(ctx context.Context, t *sim.Traffic, faults limiter.Faults, first, count int) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(runtime.GOMAXPROCS(0))
	var mu sync.Mutex
	for i := range count {
		replay := c.newReplay(t, faults, newJitter(first+i, c.stall()))
		tasks.Go(func() error {
			if err := replay.run(ctx, t, count == 1); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			c.addReplay(replay)
			return nil
		})
	}
	return tasks.Wait()
}

func (c *Counter) addReplay(r *replay) {
	c.replayed += r.events
	for i, n := range r.counts {
		n.jitterInAll = n.jitterInAll.with(r.histories[i].total - n.predicted.total)
		n.jitterInWindow = n.jitterInWindow.with(r.gaps[i].least).with(r.gaps[i].most)
	}
}

// wantsReplay makes fewer replays of long traffic if the result is clear. It makes more of
// short traffic that is out by a verdict or two, since a few replays may miss a close call.
func (c *Counter) wantsReplay(done int) bool {
	cheap := c.replayed < jitterBudget
	if done < usualReplays {
		// A server that rejected nothing can confirm no limit, so only a close call needs the whole range.
		wantsRange := done < len(jitterDelays) || c.all.observed.total > 0
		return cheap && wantsRange || c.differsWithin(c.roughMargin) && (cheap || !c.clearlyDiffers())
	}
	return cheap && done < mostReplays && c.differsWithin(func(*count) int64 { return 2 })
}

// differsWithin reports whether any count differs by no more than a margin.
func (c *Counter) differsWithin(margin func(*count) int64) bool {
	return slices.ContainsFunc(c.counts(), func(n *count) bool { return c.barelyDiffers(n, margin(n)) })
}

// barelyDiffers reports whether a count differs, but would not if it were allowed a margin.
func (c *Counter) barelyDiffers(n *count, margin int64) bool {
	return len(n.limits) > 0 && c.differs(n, 0) && !c.differs(n, margin)
}

// clearlyDiffers reports whether more replays could change no more than the results of single limits.
func (c *Counter) clearlyDiffers() bool {
	return slices.ContainsFunc(c.counts(), func(n *count) bool { return c.differs(n, c.roughMargin(n)) })
}

// isTooClose reports whether a count differs by so little that the replays that were not made might have explained it.
func (c *Counter) isTooClose(n *count) bool {
	return c.stoppedEarly && c.barelyDiffers(n, c.roughMargin(n))
}

// roughMargin is far more than the remaining replays are likely to add to what the first ones found.
func (c *Counter) roughMargin(n *count) int64 {
	margin := 100 + 10*max(n.jitterInAll.width(), n.jitterInWindow.width())
	for _, limit := range n.limits {
		refill := min(c.binding.Limits[limit].PerSecond*c.stall().Seconds(), float64(c.compared))
		margin += int64(refill) * int64(c.traffic.Replicas)
	}
	return margin
}

// needsReplay is false for a group whose limits rejected nothing, on the server or in the prediction.
func (c *Counter) needsReplay(firstLimit, limits int) bool {
	return c.unnamed > 0 || slices.ContainsFunc(c.ofLimit[firstLimit:][:limits], func(n *count) bool {
		return n.observed.total+n.predicted.total > 0
	})
}

// stall is longer than usual if the latencies show that some requests were kept waiting.
func (c *Counter) stall() time.Duration {
	stall := usualStall
	for _, latencies := range c.latencies {
		stall = max(stall, time.Duration(latencies.width()))
	}
	return min(stall, longestStall)
}
