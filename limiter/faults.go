package limiter

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Forever is a time that never comes.
const Forever = time.Duration(math.MaxInt64)

// Faults are what goes wrong with the limiter while traffic runs.
type Faults struct {
	Restarts []Restart
	Outages  []Outage
}

// A Restart brings one replica back with nothing counted.
type Restart struct {
	At      time.Duration
	Replica int
}

// An Outage leaves limits unenforced for Length out of every Every, between Start and Stop.
type Outage struct {
	Length      time.Duration
	Every       time.Duration // 0 for a single outage
	Start, Stop time.Duration // Stop is exclusive, and may be Forever
	Limits      []string      // by name; none means all
	Reset       bool          // the counts are lost as each outage starts
}

// Covers reports whether the outage affects the named limit.
func (l Outage) Covers(limit string) bool {
	return len(l.Limits) == 0 || slices.Contains(l.Limits, limit)
}

// Latest returns the last occurrence that starts by a time, if there is one.
func (l Outage) Latest(at time.Duration) (from, to time.Duration, ok bool) {
	at = min(at, l.Stop-1)
	if at < l.Start {
		return 0, 0, false
	}
	from = l.Start
	if l.Every > 0 {
		from += (at - l.Start) / l.Every * l.Every
	}
	return from, min(from+l.Length, l.Stop), true
}

// State reports whether the outage is on at a time, and when that next changes.
func (l Outage) State(at time.Duration) (unenforced bool, until time.Duration) {
	from, to, begun := l.Latest(at)
	switch {
	case !begun && at < l.Start:
		return false, l.Start
	case at < to:
		return true, to
	case begun && l.Every > 0 && from+l.Every < l.Stop:
		return false, from + l.Every
	}
	return false, Forever
}

// Before returns how long the outage has been on by a time.
func (l Outage) Before(at time.Duration) time.Duration {
	from, to, begun := l.Latest(at)
	if !begun {
		return 0
	}
	total := min(to, at) - from
	if l.Every > 0 {
		total += (from - l.Start) / l.Every * l.Length
	}
	return total
}

// An OutageQueue follows many outages as time advances. It visits only those that
// change, so that its cost does not grow with the square of their number.
type OutageQueue struct {
	heap []queuedOutage // the next to change is first
}

type queuedOutage struct {
	outage *Outage
	on     bool
	until  time.Duration
}

// NewOutageQueue starts before all of the outages.
func NewOutageQueue(outages []Outage) *OutageQueue {
	heap := make([]queuedOutage, len(outages))
	for i := range outages {
		heap[i] = queuedOutage{outage: &outages[i], until: outages[i].Start}
	}
	// A sorted slice is a heap.
	slices.SortFunc(heap, func(a, b queuedOutage) int { return cmp.Compare(a.until, b.until) })
	return &OutageQueue{heap}
}

// Next returns when an outage next starts or ends, which may be Forever.
func (q *OutageQueue) Next() time.Duration {
	if len(q.heap) == 0 {
		return Forever
	}
	return q.heap[0].until
}

// Advance moves forward to a time, and visits each outage that has started or ended since the last call.
// The change is 1 if the outage is now on and was off, -1 for the reverse, and otherwise 0.
func (q *OutageQueue) Advance(at time.Duration, visit func(outage *Outage, change int)) {
	for q.Next() <= at && q.Next() != Forever {
		first := &q.heap[0]
		wasOn, change := first.on, 0
		first.on, first.until = first.outage.State(at)
		if first.on && !wasOn {
			change = 1
		} else if wasOn && !first.on {
			change = -1
		}
		visit(first.outage, change)
		q.sinkFirst()
	}
}

// sinkFirst restores the heap's order after the first entry's time has grown.
func (q *OutageQueue) sinkFirst() {
	for parent, child := 0, 1; child < len(q.heap); parent, child = child, 2*child+1 {
		if child+1 < len(q.heap) && q.heap[child+1].until < q.heap[child].until {
			child++
		}
		if q.heap[parent].until <= q.heap[child].until {
			return
		}
		q.heap[parent], q.heap[child] = q.heap[child], q.heap[parent]
	}
}
