package compare

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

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
	_, turn := math.Modf(float64(replay) * math.Phi) // the golden ratio spreads any number of phases evenly
	return &jitter{
		random: rand.New(rand.NewPCG(uint64(replay), 0)), delay: jitterDelays[replay%len(jitterDelays)],
		stall: stall, phase: time.Duration(turn * float64(stallPeriod*stall)), failedSpend: replay%2 == 1,
	}
}

// reorder shuffles the events that are within one delay of each other. The times stay in their places.
func (j *jitter) reorder(events []limiter.Event) {
	first := 0
	for i := range events {
		if events[i].At >= events[first].At+j.delay {
			first = i
		}
		if i > first {
			a, b := &events[i], &events[first+j.random.IntN(i-first+1)]
			*a, *b = *b, *a
			a.At, b.At = b.At, a.At
		}
	}
}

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
	if c.traffic.Altered || c.all.observed.total+c.all.predicted.total == 0 {
		return nil
	}
	t := c.traffic.SeenBy(c.binding)
	for i := 0; c.wantsReplay(i); i++ {
		if err := c.replayWith(ctx, t, faults, newJitter(i, c.stall())); err != nil {
			return err
		}
	}
	return nil
}

// wantsReplay makes fewer replays of long traffic if the result is clear. It makes more of
// short traffic that is out by a verdict or two, since a few replays may miss a close call.
func (c *Counter) wantsReplay(done int) bool {
	cheap := c.replayed < jitterBudget
	if done < usualReplays {
		return cheap || c.differsWithin(c.roughMargin)
	}
	return cheap && done < mostReplays && c.differsWithin(func(*count) int64 { return 2 })
}

// differsWithin reports whether a count differs, but would not if it were allowed a margin.
func (c *Counter) differsWithin(margin func(*count) int64) bool {
	return slices.ContainsFunc(c.counts(), func(n *count) bool {
		return len(n.limits) > 0 && c.differs(n, 0) && !c.differs(n, margin(n))
	})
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

func (c *Counter) replayWith(ctx context.Context, t *sim.Traffic, faults limiter.Faults, j *jitter) error {
	var stages []sim.Sink
	limits := 0
	for _, spec := range c.binding.Groups {
		if c.needsReplay(limits, len(spec.Limits)) {
			clock := sim.NewFaultClock(faults, spec.Limits, t.Replicas)
			stages = append(stages, sim.DecideStage(spec.New(t.Replicas), clock, limits))
		}
		limits += len(spec.Limits)
	}
	counts := c.counts()
	histories, late := make([]history, len(counts)), sim.NewBatch(limits)
	_, err := sim.ReplayWithWarmup(ctx, t, limiter.Faults{}, nil, []sim.Sink{func(b *sim.Batch) error {
		c.replayed += int64(len(b.Events))
		j.reorder(b.Events)
		late.Events = append(late.Events[:0], b.Events...)
		j.postpone(late.Events)
		for _, decide := range stages {
			if err := decide(late); err != nil {
				return err
			}
		}
		for i := 0; i < len(counts) && !b.Warmup; i++ {
			histories[i].add(b.Events, c.union(late.Rejected, counts[i].limits))
		}
		return nil
	}})
	for i, count := range counts {
		count.jitterInAll = count.jitterInAll.with(histories[i].total - count.predicted.total)
		gaps := windowGaps(pair(&histories[i], &count.predicted))
		count.jitterInWindow = count.jitterInWindow.with(gaps.least).with(gaps.most)
	}
	return err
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
