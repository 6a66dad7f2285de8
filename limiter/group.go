package limiter

import (
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
)

// A GroupSpec makes a Group: limits that must be decided together.
type GroupSpec struct {
	ID     string // on the same senders, groups with one ID give the same verdicts
	Limits []Limit
	New    func(replicas int) Group
}

// A Group holds the state of its limits, which its methods number from 0.
// Times never move back from one call to the next.
type Group interface {
	// Decide sets bit i of rejected[l] when limit l rejects events[i], for each
	// i from first on. It passes over events that do not reach a limiter.
	Decide(events []Event, first int, rejected []bitset.Bits)
	// Enforce switches a limit off or on. An event that arrives while it is
	// off is neither rejected nor, then or later, counted by it.
	Enforce(limit int, on bool)
	// Reset loses a limit's counts on one replica. Charges due at that very
	// instant, or later, land on the fresh counts.
	Reset(at time.Duration, limit, replica int)
	// Remaining returns what a key may still spend; debt is negative.
	Remaining(at time.Duration, limit, replica int, key int32) float64
	// ClearStats ends a warm-up: Stats then covers only what follows.
	ClearStats()
	// Stats settles all pending charges and describes each limit. It comes last.
	Stats() []Stats
}

// Stats is what only a limiter can know about one of its limits.
type Stats struct {
	Numbers  []Number
	Findings []Finding
	Details  *Details // nil unless the kind lays out its own tables
	Worst    *Window  // for a limit with a Window: the one that overspent the most, if any opened
}

// A Number is a statistic that a kind of limiter adds to each limit's row in a report.
type Number struct {
	Key     string // in JSON
	Heading string // in a table; empty leaves it out of tables
	Value   int64
}

// A Window is what one key spent in one fixed window.
type Window struct {
	Key            int32
	Start          time.Duration
	Length         string // as the user wrote it
	Spent, Allowed int64
}

// Multiple returns the spend as a multiple of what was allowed.
func (w *Window) Multiple() float64 { return float64(w.Spent) / float64(max(1, w.Allowed)) }
