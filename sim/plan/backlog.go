package plan

import (
	"math"
	"math/bits"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// token is one token in nano-tokens, of which a bucket regains qps each nanosecond.
const token = 1_000_000_000

// A demand is what one limit must admit.
type demand struct {
	keys   *limiter.Keys
	start  time.Duration // earlier events only warm the buckets
	floods *floodMap     // nil to leave out every noisy event
}

// includes reports whether the event must find a token.
func (d *demand) includes(e *limiter.Event) bool {
	return e.Reaches() && (!e.Noisy || d.floods != nil && d.floods.shares(e))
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

// fits reports whether a burst of qps x horizon covers the period.
func (p period) fits(qps int64, horizon time.Duration) bool {
	return burstFor(p.backlog(refillAt(qps)), qps) <= burstCap(qps, horizon)
}

func refillAt(qps int64) uint64 { return uint64(eventlimit.Limit{QPS: int32(qps)}.Rate()) }

// burstFor returns the least burst that covers a backlog. x/time/rate forgives
// a shortfall that refills in less than a nanosecond.
func burstFor(backlog uint64, qps int64) int64 {
	return int64((backlog-min(backlog, refillAt(qps)))/token) + 1
}

// burstCap returns qps x horizon, in whole tokens.
func burstCap(qps int64, horizon time.Duration) int64 {
	high, low := bits.Mul64(uint64(qps), uint64(horizon))
	if high > 0 {
		return maxSetting
	}
	return int64(min(low/token, maxSetting))
}

// A gauge finds the largest backlog of any key, and raises qps whenever a period
// proves it too low for the horizon. That blurs the backlogs in progress, so the
// answer is that of the first pass to raise nothing.
type gauge struct {
	demand
	horizon time.Duration
	warm    bool // carry the warm-up's whole backlog past the start, as if none of it was refused
	qps     int64
	busy    []busy // by key

	peak       uint64
	warmupPeak uint64
	worst      period // has that backlog
	tooMuch    period // is more than qps-1 can take
	wasShort   bool   // qps rose in this pass
}

type busy struct {
	from   time.Duration
	events uint64
}

func newGauge(d demand, qps int64, horizon time.Duration) *gauge {
	lowest := least(1, func(qps int64) bool { return burstCap(qps, horizon) > 0 })
	return &gauge{demand: d, horizon: horizon, qps: max(qps, lowest), busy: make([]busy, len(d.keys.Names))}
}

func (g *gauge) read(events []limiter.Event) {
	if !g.warm {
		events = since(events, g.start)
	}
	for len(events) > 0 && g.qps <= maxSetting {
		events = g.readUntilShort(events)
	}
}

// readUntilShort returns the events that are left once it has had to raise qps.
func (g *gauge) readUntilShort(events []limiter.Event) []limiter.Event {
	keyOf, state, refill := g.keys.Of, g.busy, refillAt(g.qps)
	for i := range events {
		e := &events[i]
		if !e.Reaches() || e.Noisy && !g.includes(e) {
			continue
		}
		key := keyOf[e.Sender]
		b := &state[key]
		from, count := b.from, b.events
		backlog := period{from: from, to: e.At, events: count}.backlog(refill)
		// A full bucket starts a new period. A mask does it, as a branch would be mispredicted.
		keep := uint64(int64(backlog|-backlog) >> 63)
		b.from, b.events = e.At-(e.At-from)&time.Duration(keep), count&keep+1
		if backlog+token > g.peak && g.newPeak(backlog+token, period{key, b.from, e.At, b.events}) {
			return events[i+1:]
		}
	}
	return nil
}

// newPeak reports whether the period made qps rise.
func (g *gauge) newPeak(backlog uint64, p period) bool {
	if p.to < g.start {
		g.warmupPeak = max(g.warmupPeak, backlog)
		return false
	}
	g.peak, g.worst = backlog, p
	if g.burst() <= burstCap(g.qps, g.horizon) {
		return false
	}
	g.qps = least(g.qps+1, func(qps int64) bool { return p.fits(qps, g.horizon) })
	g.peak, g.tooMuch, g.wasShort = 0, p, true
	return true
}

func (g *gauge) again() bool {
	if !g.wasShort || g.qps > maxSetting {
		g.busy = nil
		return false
	}
	clear(g.busy)
	g.peak, g.warmupPeak, g.wasShort = 0, 0, false
	return true
}

func (g *gauge) burst() int64 { return burstFor(g.peak, g.qps) }

// mayRefuseWarmup reports whether one token or one qps less might refuse an event
// of the warm-up. That event would spend nothing, whereas the gauge has counted it.
func (g *gauge) mayRefuseWarmup() bool {
	need := burstFor(g.warmupPeak, g.qps) + 1
	unrefilled := int64(refillAt(g.qps)-refillAt(g.qps-1)) * int64(g.start/time.Second+1)
	return g.warm && (need >= g.burst() || need+unrefilled > burstCap(g.qps-1, g.horizon))
}

// doubts reports which numbers are so close a call that x/time/rate's floats,
// which may drift by a rounding or two for each event, or a refusal in the warm-up could make it the other way.
func (g *gauge) doubts(events int64) (qps, burst bool) {
	drift := 1 + uint64(math.Min(token, float64(events)*float64(g.burst()+1)*token*0x1p-51))
	lowest, highest := burstFor(g.peak-min(g.peak, drift), g.qps), burstFor(g.peak+drift, g.qps)
	qps = highest > burstCap(g.qps, g.horizon)
	if below := g.qps - 1; g.tooMuch.events > 0 {
		backlog := g.tooMuch.backlog(refillAt(below))
		qps = qps || burstFor(backlog-min(backlog, drift), below) <= burstCap(below, g.horizon)
	}
	return qps || g.mayRefuseWarmup(), lowest != highest || g.mayRefuseWarmup()
}
