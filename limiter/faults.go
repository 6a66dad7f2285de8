package limiter

import (
	"math"
	"slices"
	"time"
)

// Forever is a time that never comes.
const Forever = time.Duration(math.MaxInt64)

// Faults are what goes wrong with the limiter while traffic runs.
type Faults struct {
	Restarts []Restart
	Lapses   []Lapse
}

// A Restart brings one replica back with nothing counted.
type Restart struct {
	At      time.Duration
	Replica int
}

// A Lapse leaves limits unenforced for Length out of every Every, between Start and Stop.
type Lapse struct {
	Length      time.Duration
	Every       time.Duration // 0 for a single lapse
	Start, Stop time.Duration // Stop is exclusive, and may be Forever
	Limits      []string      // by name; none means all
	Reset       bool          // the counts are lost as each lapse starts
}

// Covers reports whether the lapse affects the named limit.
func (l Lapse) Covers(limit string) bool {
	return len(l.Limits) == 0 || slices.Contains(l.Limits, limit)
}

// Latest returns the last occurrence that starts by a time, if there is one.
func (l Lapse) Latest(at time.Duration) (from, to time.Duration, ok bool) {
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

// State reports whether the lapse is on at a time, and when that next changes.
func (l Lapse) State(at time.Duration) (lapsed bool, until time.Duration) {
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

// Before returns how long the lapse has been on by a time.
func (l Lapse) Before(at time.Duration) time.Duration {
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
