package cluster

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/probe"
)

// keyedTypes are those for which the probe has a bucket of its own.
var keyedTypes = []eventlimit.Type{eventlimit.Namespace, eventlimit.User, eventlimit.SourceAndObject}

// A search measures all four types with one stream of events, from one namespace, user and object.
// That works because a 429 names every type that rejected the event, and each other type spends a token on it.
type search struct {
	*probe.Session
	reached      map[eventlimit.Type]bool
	stayingBelow bool // the Server limit
}

func newSearch(session *probe.Session) *search {
	s := &search{Session: session, reached: map[eventlimit.Type]bool{}}
	session.OnBatch = s.observe
	return s
}

func (s *search) observe(batch []live.Reply) {
	for _, t := range eventlimit.Types {
		if !slices.ContainsFunc(batch, s.limit(t).Rejects) {
			continue
		}
		s.reached[t] = true
		if t == eventlimit.Server && s.stayingBelow { // all tenants are now losing events
			s.Stop = probe.Cancelled
		}
	}
}

func (s *search) limit(t eventlimit.Type) probe.Limit {
	return probe.Limit{Session: s.Session, Rejects: func(r live.Reply) bool {
		return strings.Contains("+"+r.RejectedBy+"+", "+"+string(t)+"+")
	}}
}

// steadyTrafficTime is the longest that the probe looks for keyed limits that hide behind the Server limit.
const steadyTrafficTime = 45 * time.Second

// discover finds every limit that the budget can reach.
func (s *search) discover() {
	s.flood(func() bool { return s.reached[eventlimit.Server] })
	if !s.reached[eventlimit.Server] {
		s.measureKeyed()
	}
	if !s.reached[eventlimit.Server] {
		return
	}
	s.measureServer()
	spare := s.serverBucket()
	// Tokens that build up now are left for other tenants.
	s.Wait(min(time.Second, probe.Seconds(spare.Capacity.Best/2/spare.Rate.Best)))
	s.stayBelow(spare.Rate.Best, spare.Capacity.Best, false)
	s.measureKeyed()

	// A keyed limit with a larger burst than Server's shows only under steady traffic that Server admits.
	end := s.Now() + steadyTrafficTime
	s.flood(func() bool { return s.reachedAll(keyedTypes) || s.Now() > end })
	s.measureKeyed()
}

// confirm reaches the given keyed limits of a config, and stays below its Server limits.
func (s *search) confirm(config eventlimit.Policy, wanted []eventlimit.Type) {
	if qps, burst, limited := serverLimitOf(config); limited {
		s.stayBelow(qps, burst, true)
	}
	s.stayingBelow = true
	s.flood(func() bool { return s.reachedAll(wanted) })
	s.measureKeyed()
}

// serverShare is how much of the Server limit's qps and burst the probe uses when it stays below that limit.
const serverShare = 0.8

func (s *search) stayBelow(qps, burst float64, full bool) {
	// A batch that the server takes up late arrives together with the next, so one must fit in what is left over.
	own := max(1, int(burst*serverShare))
	s.Pace(qps*serverShare, own, max(1, int(burst)-own), full)
	s.stayingBelow = true
}

func (s *search) reachedAll(types []eventlimit.Type) bool {
	return !slices.ContainsFunc(types, func(t eventlimit.Type) bool { return !s.reached[t] })
}

// flood sends as fast as it may until done, or until the rest of the budget is needed to measure what it reached.
func (s *search) flood(done func() bool) {
	reserve := s.Budget.Requests / 8
	var last []live.Reply
	for size := 1; s.Running() && !done(); size = min(2*size, s.floodBatch()) {
		if s.Left() > reserve {
			last = s.Send(min(size, s.Left()-reserve))
			continue
		}
		if slices.ContainsFunc(keyedTypes, s.needsMeasuring) {
			break
		}
		// Small batches keep the timing sharp for a limit that is reached this late.
		last = s.Send(max(1, size/4))
	}
	for _, t := range eventlimit.Types {
		if slices.ContainsFunc(last, s.limit(t).Rejects) {
			s.limit(t).MarkEmpty(last)
		}
	}
}

// floodBatch is enough for about 1,000 requests a second, however far away the server is.
func (s *search) floodBatch() int {
	return min(max(16, int(s.FastestAdmission()/time.Millisecond)), probe.MaxBatch/2)
}

// bucket fits a limit whose bucket started full. A keyed one did, since the probe's names are new.
func (s *search) bucket(t eventlimit.Type) (fit.Bucket, bool) {
	return s.limit(t).FitBucket(fit.Key{Fresh: true}, fit.WholeRates)
}

func (s *search) needsMeasuring(t eventlimit.Type) bool {
	if !s.reached[t] {
		return false
	}
	b, fits := s.bucket(t)
	return fits && !(b.Rate.Within(probe.Goal) && b.Capacity.Within(probe.Goal))
}

// measureKeyed narrows the keyed limits that have been reached. They take turns, so that none uses up the budget.
func (s *search) measureKeyed() {
	const maxRounds, maxRefills = 30, 3
	refills := map[eventlimit.Type]int{}
	for range maxRounds {
		for _, t := range keyedTypes {
			if !s.Running() || s.reached[eventlimit.Server] && !s.stayingBelow {
				return
			}
			if !s.needsMeasuring(t) {
				continue
			}
			b, _ := s.bucket(t)
			if !b.Rate.Within(probe.Goal) || s.burstDependsOnRate(t, b) {
				s.limit(t).MeasureRate(b)
			} else if refills[t] < maxRefills {
				refills[t]++
				s.limit(t).MeasureCapacity(b, b.Capacity.Max)
			}
		}
	}
}

// burstDependsOnRate reports whether the burst would be far better known if the qps were exact.
// After a slow drain, a small error in the qps makes a large one in the burst.
func (s *search) burstDependsOnRate(t eventlimit.Type, b fit.Bucket) bool {
	bursts, fits := s.burstsAt(t, b.Rate.Best)
	return fits && !b.Rate.Exact() && bursts.Max-bursts.Min < (b.Capacity.Max-b.Capacity.Min)/2
}

// burstsAt returns the bursts with which a keyed limit of the given qps explains every verdict.
func (s *search) burstsAt(t eventlimit.Type, qps float64) (fit.Range, bool) {
	return fit.New(fit.Key{Verdicts: s.limit(t).Verdicts(), Fresh: true}).CapacityAt(qps)
}

// maxServerEmpty is how long in all the probe may leave the Server bucket without a token.
const maxServerEmpty = time.Second

// measureServer lets the Server bucket refill and drains it again, a few times. Polling would be
// more exact, but would keep the bucket empty, and beside other traffic it would be far off.
func (s *search) measureServer() {
	const maxDrains, enoughTokens, enoughTime = 12, 50, 1500 * time.Millisecond
	server := s.limit(eventlimit.Server)
	start, sentBefore := s.Now(), s.Sent
	for drains := 1; drains < maxDrains && s.Running(); drains++ {
		b := s.serverBucket()
		longEnough := s.Sent-sentBefore >= enoughTokens || s.Now()-start >= enoughTime
		if longEnough && (b.Rate.Within(probe.Goal) || !s.serverLooksIdle()) {
			return
		}
		// Stop if one more drain, as long as the average so far, would be too many.
		empty := s.serverEmptyFor((b.Rate.Min + min(b.Rate.Max, 2*b.Rate.Min)) / 2)
		if drains > 1 && empty+empty/time.Duration(drains) > maxServerEmpty*9/10 {
			return
		}
		server.CountTokens(b)
	}
}

// serverLooksIdle reports whether the probe's events alone can explain what the Server limit did.
func (s *search) serverLooksIdle() bool {
	_, fits := s.bucket(eventlimit.Server)
	return fits
}

// serverBucket gives the share of the Server bucket that other traffic leaves over.
func (s *search) serverBucket() fit.Bucket {
	proven := s.provenServerRate()
	b, fits := s.bucket(eventlimit.Server)
	if !fits {
		capacity := s.limit(eventlimit.Server).LeastCapacity(proven)
		return fit.Bucket{
			Rate:     fit.Range{Min: proven, Max: 2 * proven, Best: proven},
			Capacity: fit.Range{Min: capacity, Max: math.Inf(1), Best: capacity},
		}
	}
	if !b.Rate.Within(2 * probe.Tolerance) { // the middle of a wide range could be far above the truth
		b.Rate.Best = proven
	}
	return b
}

// provenServerRate is a lower bound on Server's qps that holds whatever others send: what the
// limit admitted after a rejection, but for one token, must have been refilled since.
func (s *search) provenServerRate() float64 {
	verdicts, rate := s.limit(eventlimit.Server).Verdicts(), 1.0
	for i, rejection := range verdicts {
		if !rejection.Rejected {
			continue
		}
		admitted, end := 0.0, rejection.To
		for _, later := range verdicts[i:] {
			if !later.Rejected && later.From >= rejection.To {
				admitted, end = admitted+1, max(end, later.To)
				rate = max(rate, (admitted-1)/(end-rejection.From).Seconds())
			}
		}
	}
	return math.Ceil(rate)
}

// serverEmptyFor estimates how long the Server bucket has been without a token.
// After each rejection, it counts the time that one token takes to arrive.
func (s *search) serverEmptyFor(qps float64) (total time.Duration) {
	oneToken := probe.Seconds(1 / qps)
	rejections := s.limit(eventlimit.Server).Verdicts()
	rejections = slices.DeleteFunc(rejections, func(v fit.Verdict) bool { return !v.Rejected })
	slices.SortFunc(rejections, func(a, b fit.Verdict) int { return cmp.Compare(a.From, b.From) })
	var counted time.Duration
	for _, r := range rejections {
		end := max(counted, r.To+oneToken)
		total += end - max(counted, r.From)
		counted = end
	}
	return total
}
