// Package counter models Limitador's counters: fixed windows, in its in-memory storage.
package counter

import (
	"math"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Rate is an allowance for each fixed window.
type Rate struct {
	Limit  int64         `json:"limit"`
	Window string        `json:"window"` // as written
	Length time.Duration `json:"-"`      // as it takes effect
}

// PerSecond returns the sustained allowance.
func (r Rate) PerSecond() float64 {
	switch {
	case r.Limit == 0:
		return 0
	case r.Length == 0:
		return math.Inf(1)
	}
	return float64(r.Limit) / r.Length.Seconds()
}

// Tightest returns which rate allows the least per second.
func Tightest(rates []Rate) int {
	best := 0
	for i, r := range rates {
		if r.PerSecond() < rates[best].PerSecond() {
			best = i
		}
	}
	return best
}

// A Limit is what Limitador knows of one limit.
type Limit struct {
	Rates  []Rate
	Keys   int  // how many counters it has
	Tokens bool // it counts response tokens, not requests
	Keyed  bool // it has counter expressions
}

// A Ref names one counter.
type Ref struct{ Limit, Key int32 }

// Refs lists the counters of each sender, so that a request meets only the limits that apply to it.
type Refs struct {
	starts []int
	all    []Ref
}

// NewRefs takes the keys of each limit in turn.
func NewRefs(senders int, keys []*limiter.Keys) Refs {
	c := Refs{starts: make([]int, senders+1), all: make([]Ref, 0, senders)}
	for sender := range senders {
		for limit, k := range keys {
			if key := k.Of[sender]; key >= 0 {
				c.all = append(c.all, Ref{int32(limit), key})
			}
		}
		c.starts[sender+1] = len(c.all)
	}
	return c
}

func (c *Refs) of(sender int32) []Ref { return c.all[c.starts[sender]:c.starts[sender+1]] }
