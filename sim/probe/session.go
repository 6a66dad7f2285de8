// Package probe has the steps from which a search for a live server's limits is built.
// The packages below it hold the search for each kind of server.
//
// A search sees the clock and the network only through a Server, so tests run it in virtual time.
package probe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
)

// A Server is what is probed, with the clock on which its replies are timed.
type Server interface {
	Now() time.Duration
	// SleepUntil returns early if the context ends.
	SleepUntil(ctx context.Context, at time.Duration)
	// Send makes one request for each of the keys, all at once, and returns the replies in the same order.
	Send(ctx context.Context, keys []int) []live.Reply
}

// MainKey is the key of the sender whose allowance is measured.
const MainKey = 0

// A Budget is the most that a probe may spend.
type Budget struct {
	Requests int
	Time     time.Duration
}

func (b Budget) String() string {
	return fmt.Sprintf("at most %s in at most %s", words.Count(int64(b.Requests), "request"), words.Clock(b.Time))
}

// A Stop is why a session will send no more.
type Stop int

// The reasons to stop.
const (
	NotStopped Stop = iota
	OutOfRequests
	OutOfTime
	Interrupted
	RequestFailed
	Cancelled // by the search itself
)

// A Session sends a search's requests, within a budget, and keeps the replies.
type Session struct {
	Budget  Budget
	Sent    int            // every request, whatever became of it
	Replies []live.Reply   // those that count against the main key's allowance, batch after batch
	Batches [][]live.Reply // those of them that Send sent, by batch
	Stop    Stop
	Failure live.Answer // the one that stopped the session, if Stop is RequestFailed

	// OnBatch, if set, sees the replies to each batch that Send sends.
	OnBatch func([]live.Reply)

	ctx      context.Context
	server   Server
	start    time.Duration
	fastest  time.Duration   // the least latency of an admitted request
	alone    []time.Duration // the latencies of the requests that were sent on their own
	pace     *rate.Limiter   // nil for none
	maxBatch int
}

// MaxBatch is the most requests that a search sends at once to keep up with a refill.
const MaxBatch = 128

// NewSession starts the budget's clock.
func NewSession(ctx context.Context, server Server, budget Budget) *Session {
	return &Session{Budget: budget, ctx: ctx, server: server, start: server.Now(), maxBatch: budget.Requests}
}

// Now returns the time on the clock of the replies.
func (s *Session) Now() time.Duration { return s.server.Now() }

// Elapsed returns how long the session has lasted.
func (s *Session) Elapsed() time.Duration { return s.Now() - s.start }

// Left returns how many more requests may be sent.
func (s *Session) Left() int { return s.Budget.Requests - s.Sent }

// Running reports whether the session can still send.
func (s *Session) Running() bool {
	switch {
	case s.Stop != NotStopped:
	case s.ctx.Err() != nil:
		s.Stop = Interrupted
	case s.Left() == 0:
		s.Stop = OutOfRequests
	case s.Elapsed() > s.Budget.Time:
		s.Stop = OutOfTime
	}
	return s.Stop == NotStopped
}

// CanWait reports whether the budget has time for a wait.
func (s *Session) CanWait(wait time.Duration) bool { return wait <= s.Budget.Time-s.Elapsed() }

// Wait sleeps. If the budget has no time for that, it stops the session at once.
func (s *Session) Wait(wait time.Duration) {
	switch {
	case !s.Running() || wait <= 0:
	case s.CanWait(wait):
		s.server.SleepUntil(s.ctx, s.Now()+wait)
	default:
		s.Stop = OutOfTime
	}
}

// Pace makes Send keep within a token bucket, which starts full or empty, and send at most maxBatch at once.
func (s *Session) Pace(perSecond float64, burst, maxBatch int, full bool) {
	s.pace, s.maxBatch = rate.NewLimiter(rate.Limit(perSecond), burst), min(burst, maxBatch)
	if !full {
		s.pace.ReserveN(s.paceTime(), burst)
	}
}

func (s *Session) paceTime() time.Time { return time.Unix(0, int64(s.Now())) }

// Send sends up to count requests with the main key, all at once, and keeps the replies.
// It returns none once the session has stopped.
func (s *Session) Send(count int) []live.Reply {
	count = min(count, s.maxBatch, s.Left())
	if s.pace != nil && s.Running() {
		// The tokens are taken after the wait, so that a late timer cannot bunch requests together.
		s.Wait(Seconds((1 - s.pace.TokensAt(s.paceTime())) / float64(s.pace.Limit())))
		count = min(count, max(1, int(s.pace.TokensAt(s.paceTime()))))
		s.pace.ReserveN(s.paceTime(), count)
	}
	replies := s.SendKeys(slices.Repeat([]int{MainKey}, count))
	if len(replies) == 0 {
		return nil
	}
	// A request that was turned away before the limiter saw it changes nothing.
	decided := slices.DeleteFunc(slices.Clone(replies), func(r live.Reply) bool { return r.BeforeLimiter })
	if len(decided) == 0 {
		decided = replies
	}
	// Any other failure may or may not have taken a token, so its whole batch is no evidence.
	if i := slices.IndexFunc(decided, Failed); i >= 0 {
		if s.Stop != Interrupted {
			s.Stop, s.Failure = RequestFailed, decided[i].Answer
		}
		return nil
	}
	if count == 1 {
		s.alone = append(s.alone, decided[0].Answered-decided[0].Sent)
	}
	for _, r := range decided {
		if latency := r.Answered - r.Sent; !Rejected(r) && (s.fastest == 0 || latency < s.fastest) {
			s.fastest = latency
		}
	}
	s.Replies, s.Batches = append(s.Replies, decided...), append(s.Batches, decided)
	if s.OnBatch != nil {
		s.OnBatch(decided)
	}
	return decided
}

// SendKeys sends one request for each key, all at once, and does not keep the replies.
// It sends nothing unless the budget allows them all.
func (s *Session) SendKeys(keys []int) []live.Reply {
	if !s.Running() || len(keys) > s.Left() {
		return nil
	}
	s.Sent += len(keys)
	replies := s.server.Send(s.ctx, keys)
	if s.ctx.Err() != nil {
		s.Stop = Interrupted
	}
	return replies
}

// Latency returns how long a request on its own has lately taken.
func (s *Session) Latency() time.Duration {
	const lately = 9
	recent := slices.Sorted(slices.Values(s.alone[max(0, len(s.alone)-lately):]))
	if len(recent) == 0 {
		return 0
	}
	// A server may reject at once, and yet take long over what it admits.
	return max(recent[len(recent)/2], s.FastestAdmission())
}

// FastestAdmission returns the least latency of any admitted request, or 0 if there was none.
func (s *Session) FastestAdmission() time.Duration { return s.fastest }

// WhyStopped says in a sentence what cut the search short, if anything did.
func (s *Session) WhyStopped() []limiter.Finding {
	var finding limiter.Finding
	switch s.Stop {
	case OutOfRequests:
		finding = limiter.Findingf("out-of-requests", "The probe used its whole budget of %s. "+
			"A higher --max-requests may find more, or narrow the ranges.",
			words.Count(int64(s.Budget.Requests), "request"))
	case OutOfTime:
		finding = limiter.Findingf("out-of-time", "The probe stopped, since its next step would have taken it "+
			"past %s. A longer --max-duration may find more, or narrow the ranges.", words.Clock(s.Budget.Time))
	case Interrupted:
		finding = limiter.Findingf("interrupted", "The probe was interrupted.")
	case RequestFailed:
		finding = limiter.Findingf("requests-failed", "%s", s.Err())
	default:
		return nil
	}
	return []limiter.Finding{finding}
}

// Err returns a diag.Failure if a request that failed has stopped the session.
func (s *Session) Err() error {
	if s.Stop != RequestFailed {
		return nil
	}
	message := "The probe stopped, because a request was neither admitted nor rejected: " + s.Failure.Cause + "."
	// A server that admitted nothing is more likely to be down than limiting.
	if s.Failure.Advice != "" && len(s.Replies) > 0 {
		message += " " + s.Failure.Advice
	}
	return diag.Failure(message)
}

// Rejected reports whether any limit rejected a request.
func Rejected(r live.Reply) bool { return r.Verdict == limiter.Rejected }

// Failed reports whether a request was neither admitted nor rejected.
func Failed(r live.Reply) bool { return r.Verdict == limiter.Failed }

// Seconds converts a number of seconds. An endless one becomes longer than any budget.
func Seconds(seconds float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(seconds, century) * float64(time.Second))
}
