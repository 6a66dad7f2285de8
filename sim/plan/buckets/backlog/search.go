// Package backlog finds the least qps and burst that admit some traffic, from the
// tokens that each key's bucket would be missing if it rejected nothing.
package backlog

import (
	"math"
	"math/bits"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// token is one token in nano-tokens, of which a bucket regains qps each nanosecond.
const token = 1_000_000_000

// A Demand is what one limit must admit.
type Demand struct {
	Keys   *limiter.Keys
	Start  time.Duration   // earlier events only warm the buckets
	Floods *sizing.Sharing // nil to leave out every noisy event
}

// includes reports whether the event must find a token.
func (d *Demand) includes(e *limiter.Event) bool {
	return e.Reaches() && (!e.Noisy || d.Floods != nil && d.Floods.Shared(e.Sender))
}

// A period is a stretch over which one bucket was never full.
type period struct {
	key      int32
	from, to time.Duration
	events   uint64
}

// backlog returns the nano-tokens that are missing at the period's end. It works
// in 128 bits, since a long period's refill does not fit 64.
func (p period) backlog(refill uint64) uint64 {
	spentHigh, spent := bits.Mul64(p.events, token)
	regainedHigh, regained := bits.Mul64(refill, uint64(p.to-p.from))
	missing, borrow := bits.Sub64(spent, regained, 0)
	_, borrow = bits.Sub64(spentHigh, regainedHigh, borrow)
	return missing & (borrow - 1)
}

func refillAt(qps int64) uint64 { return uint64(eventlimit.Limit{QPS: int32(qps)}.Rate()) }

// burstFor returns the least burst that covers a backlog. x/time/rate forgives
// a shortfall that refills in less than a nanosecond.
func burstFor(backlog uint64, qps int64) int64 {
	return int64((backlog-min(backlog, refillAt(qps)))/token) + 1
}

// BurstCap returns qps x horizon, in whole tokens.
func BurstCap(qps int64, horizon time.Duration) int64 {
	high, low := bits.Mul64(uint64(qps), uint64(horizon))
	if high > 0 {
		return MaxSetting
	}
	return int64(min(low/token, MaxSetting))
}

// A Search finds the largest backlog of any key, and raises qps whenever
// a period needs more burst than is allowed. Raising it spoils the backlogs in
// progress, so the answer is that of the first pass that raises nothing.
type Search struct {
	Demand
	horizon  time.Duration
	maxBurst func(qps int64) int64
	warm     bool // carry the warm-up's whole backlog past the start, as if none of it was rejected
	qps      int64
	busy     []busy // by key

	peak       uint64 // the largest backlog
	warmupPeak uint64
	worst      period // has that backlog
	tooMuch    period // is more than qps-1 can take
	raised     bool   // qps rose in this pass
}

// busy is a bucket's period so far.
type busy struct {
	from   time.Duration
	events uint64
}

// NewSearch starts from a qps, and allows a burst of qps x horizon.
func NewSearch(d Demand, qps int64, horizon time.Duration) *Search {
	maxBurst := func(qps int64) int64 { return BurstCap(qps, horizon) }
	lowest := Least(1, func(qps int64) bool { return maxBurst(qps) > 0 })
	return &Search{
		Demand: d, horizon: horizon, maxBurst: maxBurst, qps: max(qps, lowest), busy: make([]busy, len(d.Keys.Names)),
	}
}

// NewFixedBurstSearch allows the same burst at every qps.
func NewFixedBurstSearch(d Demand, burst int64) *Search {
	maxBurst := func(int64) int64 { return burst }
	return &Search{Demand: d, maxBurst: maxBurst, qps: 1, busy: make([]busy, len(d.Keys.Names))}
}

// WithFloods returns a search that also admits the floods that share a bucket with other traffic.
// It starts where this one has got to, as a qps that is too low here is too low there.
func (s *Search) WithFloods(floods *sizing.Sharing) *Search {
	wider := NewSearch(Demand{s.Keys, s.Start, floods}, s.qps, s.horizon)
	wider.tooMuch = s.tooMuch
	return wider
}

// QPS returns the least qps so far.
func (s *Search) QPS() int64 { return s.qps }

// fits reports whether the burst that is allowed at a qps covers a period.
func (s *Search) fits(p period, qps int64) bool {
	return burstFor(p.backlog(refillAt(qps)), qps) <= s.maxBurst(qps)
}

func (s *Search) Read(events []limiter.Event) {
	if !s.warm {
		events = sizing.Since(events, s.Start)
	}
	for len(events) > 0 && s.qps <= MaxSetting {
		events = s.readUntilRaised(events)
	}
}

// readUntilRaised returns the events that are left once it has had to raise qps.
func (s *Search) readUntilRaised(events []limiter.Event) []limiter.Event {
	keyOf, state, refill := s.Keys.Of, s.busy, refillAt(s.qps)
	for i := range events {
		e := &events[i]
		if !e.Reaches() || e.Noisy && !s.includes(e) {
			continue
		}
		key := keyOf[e.Sender]
		b := &state[key]
		from, count := b.from, b.events
		backlog := period{from: from, to: e.At, events: count}.backlog(refill)
		// A full bucket starts a new period. A mask does it, as a branch would be mispredicted.
		keep := uint64(int64(backlog|-backlog) >> 63)
		b.from, b.events = e.At-(e.At-from)&time.Duration(keep), count&keep+1
		if backlog+token > s.peak && s.newPeak(backlog+token, period{key, b.from, e.At, b.events}) {
			return events[i+1:]
		}
	}
	return nil
}

// newPeak reports whether the period made qps rise.
func (s *Search) newPeak(backlog uint64, p period) bool {
	if p.to < s.Start {
		s.warmupPeak = max(s.warmupPeak, backlog)
		return false
	}
	s.peak, s.worst = backlog, p
	if s.burst() <= s.maxBurst(s.qps) {
		return false
	}
	s.qps = Least(s.qps+1, func(qps int64) bool { return s.fits(p, qps) })
	s.peak, s.tooMuch, s.raised = 0, p, true
	return true
}

// Again asks for another pass if this one raised qps.
func (s *Search) Again() bool {
	if !s.raised || s.qps > MaxSetting {
		s.busy = nil
		return false
	}
	clear(s.busy)
	s.peak, s.warmupPeak, s.raised = 0, 0, false
	return true
}

func (s *Search) burst() int64 { return burstFor(s.peak, s.qps) }

// mayRejectWarmup reports whether one token or one qps less might reject an event
// of the warm-up. That event would spend nothing, whereas the search has counted it.
func (s *Search) mayRejectWarmup() bool {
	need := burstFor(s.warmupPeak, s.qps) + 1
	unrefilled := int64(refillAt(s.qps)-refillAt(s.qps-1)) * int64(s.Start/time.Second+1)
	return s.warm && (need >= s.burst() || need+unrefilled > s.maxBurst(s.qps-1))
}

// closeCalls reports which numbers a replay must confirm. x/time/rate's floats
// may drift by a rounding or two for each event, and an event that is rejected
// in the warm-up spends nothing. Either could tip a close call the other way.
func (s *Search) closeCalls(events int64) (qps, burst bool) {
	drift := 1 + uint64(math.Min(token, float64(events)*float64(s.burst()+1)*token*0x1p-51))
	lowest, highest := burstFor(s.peak-min(s.peak, drift), s.qps), burstFor(s.peak+drift, s.qps)
	qps = highest > s.maxBurst(s.qps)
	if below := s.qps - 1; s.tooMuch.events > 0 {
		backlog := s.tooMuch.backlog(refillAt(below))
		qps = qps || burstFor(backlog-min(backlog, drift), below) <= s.maxBurst(below)
	}
	return qps || s.mayRejectWarmup(), lowest != highest || s.mayRejectWarmup()
}
