package backlog

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// DistinctKeys finds the most distinct keys seen within any horizon. A cache of that
// size evicts only buckets that have had the time to fill.
type DistinctKeys struct {
	keyOf          []int32
	start, horizon time.Duration

	seen    []int64    // by key: the number of its latest sighting, or 0
	queue   []sighting // the recent ones, oldest first from head; some are superseded
	head    int
	count   int64 // of sightings
	expired int64 // the number of the latest sighting that is a horizon old
	present int64

	Most   int64
	MostAt time.Duration
}

type sighting struct {
	at     time.Duration
	number int64
	key    int32
}

// NewDistinctKeys counts from start on.
func NewDistinctKeys(keys *limiter.Keys, start, horizon time.Duration) *DistinctKeys {
	return &DistinctKeys{keyOf: keys.Of, start: start, horizon: horizon, seen: make([]int64, len(keys.Names))}
}

func (c *DistinctKeys) Read(events []limiter.Event) {
	if c.Most == int64(len(c.seen)) {
		return
	}
	events = sizing.Since(events, c.start)
	c.makeRoom(len(events))
	queue, head, seen, present := c.queue, c.head, c.seen, c.present
	for i := range events {
		e := &events[i]
		if !e.Reaches() {
			continue
		}
		for ; head < len(queue) && e.At-queue[head].at >= c.horizon; head++ {
			c.expired = queue[head].number
			if seen[queue[head].key] == c.expired {
				present--
			}
		}
		key := c.keyOf[e.Sender]
		if seen[key] <= c.expired {
			present++
		}
		c.count++
		seen[key], queue = c.count, append(queue, sighting{e.At, c.count, key})
		if present > c.Most {
			c.Most, c.MostAt = present, e.At
		}
	}
	c.queue, c.head, c.present = queue, head, present
}

// makeRoom drops expired and superseded sightings, so that memory follows keys and not events.
func (c *DistinctKeys) makeRoom(n int) {
	if len(c.queue)+n <= cap(c.queue) {
		return
	}
	c.queue, c.head = append(c.queue[:0], c.queue[c.head:]...), 0
	c.queue = slices.DeleteFunc(c.queue, func(s sighting) bool { return c.seen[s.key] != s.number })
	c.queue = slices.Grow(c.queue, 2*len(c.queue)+n)
}

// Again is false, as one pass is enough.
func (*DistinctKeys) Again() bool { return false }
