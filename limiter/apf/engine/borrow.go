package engine

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	lendPeriod = 10 * time.Second
	smoothing  = 0.977 // halves a past demand in five minutes
	minTarget  = 0.001 // lets a level that wants nothing take seats that no other may
)

// demand is a server's record of the seats that a level has wanted since seats were last lent.
type demand struct {
	seats, peak           int
	changed               time.Duration
	seconds, sum, squares float64 // integrals over time of 1, seats and seats²
	smoothed              float64
}

func (l *level) addDemand(now time.Duration, seats int) {
	l.wanted += seats
	l.stats.addDemand(now, seats)
	d := &l.demand
	d.integrate(now)
	d.seats += seats
	d.peak = max(d.peak, d.seats)
}

// narrow drops seats that a request waited for and did not get. A server never takes them off its record of
// demand, so the level goes on borrowing for them.
func (l *level) narrow(now time.Duration, seats int) {
	l.wanted -= seats
	l.stats.addDemand(now, -seats)
}

func (d *demand) integrate(now time.Duration) {
	seconds, seats := float64(now-d.changed)/1e9, float64(d.seats)
	d.changed = now
	d.seconds += seconds
	// The conversions forbid fused multiplication, which would round differently on some processors.
	d.sum += float64(seats * seconds)
	d.squares += float64(seats * seats * seconds)
}

// endPeriod updates the smoothed demand and returns the period's peak.
func (d *demand) endPeriod(now time.Duration) int {
	d.integrate(now)
	if d.seconds > 0 {
		mean := d.sum / d.seconds
		high := mean + math.Sqrt(max(0, d.squares/d.seconds-float64(mean*mean)))
		d.smoothed = max(high, float64(smoothing*d.smoothed)+float64((1-smoothing)*high))
	}
	peak := d.peak
	d.seconds, d.sum, d.squares, d.peak = 0, 0, 0, d.seats
	return peak
}

// A claim is what a level that is not exempt asks for when seats are lent.
type claim struct {
	level                *level
	lower, upper, target float64
}

// A bend is a factor at which a claim's seats start or stop growing with the factor.
type bend struct {
	factor, slope float64
	growing       int // 1 or -1
}

// A lender holds the lists that each round of lending reuses.
type lender struct {
	claims []claim
	bends  []bend
}

// lend sets the limits of one server's levels from their recent demand.
// It reports whether the period had constant demand and left the smoothed demand as it was.
func (e *Engine) lend(levels []level) (settled bool) {
	settled = true
	claims := e.lender.claims[:0]
	var all, exempt, leastSum, lowerSum int
	for i := range levels {
		l := &levels[i]
		before := l.demand.smoothed
		peak := l.demand.endPeriod(e.now)
		settled = settled && peak == l.demand.seats && before == l.demand.smoothed
		all += l.Nominal
		if l.Exempt {
			e.setLimit(l, max(l.Least, peak))
			exempt += l.limit
			continue
		}
		lower := max(l.Least, min(l.Nominal, peak))
		target := max(float64(lower), l.demand.smoothed, minTarget)
		claims = append(claims, claim{l, float64(lower), float64(l.Most), target})
		leastSum += l.Least
		lowerSum += lower
	}
	e.lender.claims = claims

	// What the exempt level took only decides whether seats are short. If they are not, all are shared out.
	if left := all - exempt; left <= lowerSum {
		part := 0.0
		if left > leastSum {
			part = float64(left-leastSum) / float64(lowerSum-leastSum)
		}
		for _, c := range claims {
			e.setLimit(c.level, c.level.Least+int(math.Round((c.lower-float64(c.level.Least))*part)))
		}
		return settled
	}
	factor := e.lender.factor(float64(all))
	for _, c := range claims {
		e.setLimit(c.level, int(math.Round(max(c.lower, min(c.upper, factor*c.target)))))
	}
	return settled
}

func (e *Engine) setLimit(l *level, limit int) {
	l.syncVirtualTime(e.now)
	l.stats.addLimit(e.now, limit-l.limit)
	l.limit = limit
	e.dispatchWaiting(l)
}

// factor returns the number by which to scale all targets so that, each held within its bounds, they add up to
// seats. Limits often fall on half a seat, so the order of its arithmetic follows the server's.
func (n *lender) factor(seats float64) float64 {
	var sum, targets float64
	lastStart, firstStop := 0.0, math.Inf(1)
	n.bends = n.bends[:0]
	for _, c := range n.claims {
		start, stop := c.lower/c.target, c.upper/c.target
		n.bends = append(n.bends, bend{start, c.target, 1}, bend{stop, -c.target, -1})
		lastStart, firstStop = max(lastStart, start), min(firstStop, stop)
		sum += c.lower
		targets += c.target
	}
	if free := seats / targets; lastStart <= free && free <= firstStop {
		return free
	}

	// The sum grows in a straight line from each bend to the next.
	slices.SortFunc(n.bends, func(a, b bend) int { return cmp.Compare(a.factor, b.factor) })
	var factor, slope float64
	growing := 0
	for _, b := range n.bends {
		if growing > 0 && b.factor > factor {
			if enough := factor + (seats-sum)/slope; enough <= b.factor {
				return enough
			}
			sum += float64((b.factor - factor) * slope)
		}
		factor = b.factor
		slope += b.slope
		growing += b.growing
	}
	return factor
}
