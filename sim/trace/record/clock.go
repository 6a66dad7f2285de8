package trace

import "time"

// An instant is a time and the line that has it.
type instant struct {
	at   time.Duration
	line int
}

// An extent is the earliest and the latest of some instants.
type extent struct {
	first, last instant
	set         bool
}

func (e *extent) include(i instant) {
	if !e.set || i.at < e.first.at {
		e.first = i
	}
	if !e.set || i.at > e.last.at {
		e.last = i
	}
	e.set = true
}

func (e *extent) join(other extent) {
	if other.set {
		e.include(other.first)
		e.include(other.last)
	}
}

func (e extent) length() time.Duration { return e.last.at - e.first.at }

// A clock follows times in the order that they were written.
type clock struct {
	extent
	readings      int64
	start, latest instant
	late          int64         // readings that were before the one above them
	stepsBack     int64         // those that were so by more than clockJitter
	back, ahead   step          // the longest each way
	nextAhead     time.Duration // the second longest
}

// clockJitter is far more than the lines of one server's log are out of order by.
const clockJitter = time.Second

type step struct{ from, to instant }

func (s step) length() time.Duration { return (s.to.at - s.from.at).Abs() }

func longer(a, b step) step {
	if b.length() > a.length() {
		return b
	}
	return a
}

func (c *clock) read(i instant) {
	switch s := (step{c.latest, i}); {
	case c.readings == 0:
		c.start = i
	case i.at >= c.latest.at:
		c.stepAhead(s)
	default:
		c.late++
		if s.length() > clockJitter {
			c.stepsBack, c.back = c.stepsBack+1, longer(c.back, s)
		}
	}
	c.readings, c.latest = c.readings+1, i
	c.include(i)
}

func (c *clock) join(next *clock) {
	if next.readings == 0 {
		return
	}
	c.read(next.start)
	c.extent.join(next.extent)
	c.readings, c.latest = c.readings+next.readings-1, next.latest
	c.late, c.stepsBack = c.late+next.late, c.stepsBack+next.stepsBack
	c.back, c.nextAhead = longer(c.back, next.back), max(c.nextAhead, next.nextAhead)
	c.stepAhead(next.ahead)
}

func (c *clock) stepAhead(s step) {
	if s.length() > c.nextAhead {
		c.nextAhead, c.ahead = min(s.length(), c.ahead.length()), longer(c.ahead, s)
	}
}
