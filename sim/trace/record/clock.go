package record

import (
	"time"

	"github.com/ratelab/ratelab/sim"
)

// EpochEra is how far a time can count from 0. Later ones count from 1970.
const EpochEra = sim.MaxDuration

// WallClock returns a time that counts from 1970.
func WallClock(at time.Duration) time.Time { return time.Unix(0, int64(at)).UTC() }

// An Instant is a time and the line that has it.
type Instant struct {
	At   time.Duration
	Line int
}

// An Extent is the earliest and the latest of some instants.
type Extent struct {
	First, Last Instant
	Set         bool
}

// Include widens the extent to hold an instant.
func (e *Extent) Include(i Instant) {
	if !e.Set || i.At < e.First.At {
		e.First = i
	}
	if !e.Set || i.At > e.Last.At {
		e.Last = i
	}
	e.Set = true
}

// Join widens the extent to hold another.
func (e *Extent) Join(other Extent) {
	if other.Set {
		e.Include(other.First)
		e.Include(other.Last)
	}
}

// Length returns the time from the first instant to the last.
func (e Extent) Length() time.Duration { return e.Last.At - e.First.At }

// A Clock follows times in the order that they were written.
type Clock struct {
	Extent
	Readings      int64
	Start, Latest Instant       // the first and the last to be read
	Late          int64         // the readings that were earlier than the one before them
	StepsBack     int64         // those that were earlier by more than ClockJitter
	Back, Ahead   Step          // the longest step each way
	NextAhead     time.Duration // the second longest step ahead
}

// ClockJitter is far more than the lines of one server's log are out of order by.
const ClockJitter = time.Second

// A Step is two readings in a row.
type Step struct{ From, To Instant }

// Length returns the size of the step, whichever way it goes.
func (s Step) Length() time.Duration { return (s.To.At - s.From.At).Abs() }

func longer(a, b Step) Step {
	if b.Length() > a.Length() {
		return b
	}
	return a
}

// ReadUsual is a quick Read for a time that is the latest so far, after a step of no note.
// For any other time it does nothing, and returns false.
func (c *Clock) ReadUsual(i Instant) bool {
	if i.At <= c.Last.At || i.At-c.Latest.At > c.NextAhead || c.Readings == 0 {
		return false
	}
	c.Readings++
	c.Latest, c.Last = i, i
	return true
}

// Read takes the next time.
func (c *Clock) Read(i Instant) {
	switch s := (Step{c.Latest, i}); {
	case c.Readings == 0:
		c.Start = i
	case i.At >= c.Latest.At:
		c.stepAhead(s)
	default:
		c.Late++
		if s.Length() > ClockJitter {
			c.StepsBack, c.Back = c.StepsBack+1, longer(c.Back, s)
		}
	}
	c.Readings, c.Latest = c.Readings+1, i
	c.Include(i)
}

// Join adds the readings that come next.
func (c *Clock) Join(next *Clock) {
	if next.Readings == 0 {
		return
	}
	c.Read(next.Start)
	c.Extent.Join(next.Extent)
	c.Readings, c.Latest = c.Readings+next.Readings-1, next.Latest
	c.Late, c.StepsBack = c.Late+next.Late, c.StepsBack+next.StepsBack
	c.Back, c.NextAhead = longer(c.Back, next.Back), max(c.NextAhead, next.NextAhead)
	c.stepAhead(next.Ahead)
}

func (c *Clock) stepAhead(s Step) {
	if s.Length() > c.NextAhead {
		c.NextAhead, c.Ahead = min(s.Length(), c.Ahead.Length()), longer(c.Ahead, s)
	}
}
