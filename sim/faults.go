package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// FaultClock follows the faults that affect some limits as time advances.
type FaultClock struct {
	restarts []limiter.Restart // those still to come, in time order
	outages  *limiter.OutageQueue
	limits   []limiter.Limit
	replicas int

	now        time.Duration
	next       time.Duration // nothing changes before this
	outagesOn  []int         // by limit: how many of the outages that cover it are on
	Unenforced []bool        // by limit
	resets     []reset       // those that the last advance passed, in time order
}

type reset struct {
	at             time.Duration
	limit, replica int
}

// NewFaultClock returns a clock that stands before the first event.
func NewFaultClock(faults limiter.Faults, limits []limiter.Limit, replicas int) *FaultClock {
	restarts := slices.Clone(faults.Restarts)
	slices.SortFunc(restarts, func(a, b limiter.Restart) int { return cmp.Compare(a.At, b.At) })
	return &FaultClock{
		restarts: restarts, outages: limiter.NewOutageQueue(faults.Outages), limits: limits, replicas: replicas,
		now: -1, outagesOn: make([]int, len(limits)), Unenforced: make([]bool, len(limits)),
	}
}

// advance jumps to a time, so an outage that recurs many times between two events is visited once.
func (c *FaultClock) advance(at time.Duration) {
	c.resets = c.resets[:0]
	for len(c.restarts) > 0 && c.restarts[0].At <= at {
		restart := c.restarts[0]
		c.restarts = c.restarts[1:]
		if restart.Replica >= c.replicas {
			continue
		}
		for limit := range c.limits {
			c.resets = append(c.resets, reset{restart.At, limit, restart.Replica})
		}
	}
	c.outages.Advance(at, func(outage *limiter.Outage, change int) {
		for limit := range c.limits {
			if outage.Covers(c.limits[limit].Name) {
				c.outagesOn[limit] += change
				c.Unenforced[limit] = c.outagesOn[limit] > 0
				c.addResets(*outage, limit, at)
			}
		}
	})
	slices.SortStableFunc(c.resets, func(a, b reset) int { return cmp.Compare(a.at, b.at) })
	c.now, c.next = at, c.outages.Next()
	if len(c.restarts) > 0 {
		c.next = min(c.next, c.restarts[0].At)
	}
}

// addResets lists an outage's resets since the last event. The latest alone
// decides later verdicts; the first few keep apart the windows of responses that end in between.
func (c *FaultClock) addResets(outage limiter.Outage, limit int, at time.Duration) {
	const firstFew = 16
	latest, _, begun := outage.Latest(at)
	if !outage.Reset || !begun || latest <= c.now {
		return
	}
	next := outage.Start
	if previous, _, begun := outage.Latest(c.now); begun {
		next = previous + outage.Every
	}
	for n := 0; ; n, next = n+1, next+outage.Every {
		if n == firstFew {
			next = latest
		}
		for replica := range c.replicas {
			c.resets = append(c.resets, reset{next, limit, replica})
		}
		if next == latest {
			return
		}
	}
}

// Cut calls do for each stretch of events over which no fault changes. When
// changed is set, the clock has just advanced to the stretch's first event.
func (c *FaultClock) Cut(events []limiter.Event, do func(from, to int, changed bool)) {
	for from := 0; from < len(events); {
		changed := events[from].At >= c.next
		if changed {
			c.advance(events[from].At)
		}
		to := FirstAt(events, from, c.next)
		do(from, to, changed)
		from = to
	}
}

// apply brings a group up to the clock.
func (c *FaultClock) apply(group limiter.FaultTarget) {
	for _, r := range c.resets {
		group.Reset(r.at, r.limit, r.replica)
	}
	for limit, unenforced := range c.Unenforced {
		group.Enforce(limit, !unenforced)
	}
}

// Next returns a time before which no fault changes.
func (c *FaultClock) Next() time.Duration { return c.next }

// ApplyUntil advances the clock to a time, and brings a limiter up to it.
func (c *FaultClock) ApplyUntil(at time.Duration, target limiter.FaultTarget) {
	if at >= c.next {
		c.advance(at)
		c.apply(target)
	}
}
