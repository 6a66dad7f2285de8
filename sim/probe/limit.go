package probe

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/live"
)

const (
	// Goal is how near the truth a search tries to bring each number, as a share of it.
	Goal = 0.025
	// Tolerance is how near the truth a number must be for a report to call it measured.
	Tolerance = 0.05
)

// A Limit is one of a server's limits, known only by the replies that it rejected.
type Limit struct {
	*Session
	Rejects func(live.Reply) bool
	// ClockError is how far the server's idea of the time may be from the true one.
	ClockError time.Duration
}

// Reached reports whether the limit has rejected anything.
func (l Limit) Reached() bool { return slices.ContainsFunc(l.Replies, l.Rejects) }

// Verdicts returns what the limit did with each request.
func (l Limit) Verdicts() []fit.Verdict {
	verdicts := make([]fit.Verdict, len(l.Replies))
	for i, r := range l.Replies {
		verdicts[i] = fit.Verdict{From: r.Sent - l.ClockError, To: r.Answered + l.ClockError, Rejected: l.Rejects(r)}
	}
	return verdicts
}

// Drain sends until the limit rejects a request. It sends the tokens that are surely there in
// batches, and the rest only as fast as it takes to outrun the refill, which keeps the timing sharp.
func (l Limit) Drain(surelyThere int, refillRate float64) {
	const usualBatch, outrunBy = 16, 3
	least := max(1, int(math.Ceil(outrunBy*refillRate*l.Latency().Seconds())))
	for sent := 0; ; {
		// If the limit holds out for longer than expected, the batches grow.
		size := max(least, min(surelyThere-sent, usualBatch), (sent-surelyThere)/4)
		replies := l.Send(min(size, MaxBatch))
		if len(replies) == 0 || slices.ContainsFunc(replies, l.Rejects) {
			l.MarkEmpty(replies)
			return
		}
		sent += len(replies)
	}
}

// MarkEmpty follows a batch that was only partly rejected with a request or two on their own.
// Nobody knows in which order a batch was decided, so a rejection on its own says much more.
func (l Limit) MarkEmpty(batch []live.Reply) {
	const tries = 2
	for try := 0; try < tries && slices.ContainsFunc(batch, l.admits); try++ {
		batch = l.Send(1)
	}
}

func (l Limit) admits(r live.Reply) bool { return !l.Rejects(r) }

// Poll sends one request at a time until the limit admits one, which shows when its allowance came back.
// The gaps after from are step long, until they are outgrown by a share of the time waited so far.
func (l Limit) Poll(from, step time.Duration, growth float64) {
	for last := from; ; {
		gap := max(step, time.Duration(growth*float64(last-from)))
		l.Wait(last + gap - l.Now())
		replies := l.Send(1)
		if len(replies) == 0 || !l.Rejects(replies[0]) {
			return
		}
		last = replies[0].Sent
	}
}

// A Refill is the latest time that the limit's allowance came back after a rejection.
type Refill struct {
	After, By time.Duration // it came between these times; both are 0 if it never has
	FirstSent time.Duration // when the first request that it admitted was sent
	Admitted  int           // how many requests it has admitted since
}

// LastRefill looks back over the replies.
func (l Limit) LastRefill() Refill {
	var last Refill
	for i, r := range l.Replies {
		if l.Rejects(r) {
			continue
		}
		if i > 0 && l.Rejects(l.Replies[i-1]) && l.Replies[i-1].Answered <= r.Sent {
			last = Refill{After: l.Replies[i-1].Sent, By: r.Answered, FirstSent: r.Sent}
		}
		last.Admitted++
	}
	return last
}
