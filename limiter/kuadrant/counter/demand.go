package kuadrant

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Gauge follows one limit's counters on one replica as if it refused
// nothing, to find what each of its rates would have to allow.
type Gauge struct {
	limitState
	pending queue
	start   time.Duration
	needs   []Need // by key, then rate
}

// A Need is the most that one counter asks of one rate in any window.
type Need struct {
	Start  time.Duration // of the window that spent the most
	Spent  int64
	Admits int64 // the least limit that refuses none of the counter's requests; 0 if it has none
}

// NewGauge returns a gauge for which whatever comes before start only opens and fills windows.
func NewGauge(l limiter.Limit, rates []Rate, start time.Duration) *Gauge {
	counters := newGroup([]limiter.Limit{l}, [][]Rate{rates}, []bool{false}, Refs{}, 1).limits[0]
	return &Gauge{limitState: counters, start: start, needs: make([]Need, len(l.Keys.Names)*len(rates))}
}

// Admit counts a request against a counter. Times never move back.
func (g *Gauge) Admit(event *limiter.Event, key int32) {
	g.settle(event.At)
	if event.At >= g.start {
		for rate, w := range g.windows(0, key) {
			need := g.need(key, rate)
			need.Admits = max(need.Admits, w.spent(event.At)+1)
		}
	}
	if !g.tokens {
		g.charge(event.At, key, 1)
	} else if event.Tokens != limiter.NoTokens {
		g.pending.push(chargeFor(event, Ref{Key: key}))
	}
}

func (g *Gauge) need(key int32, rate int) *Need { return &g.needs[int(key)*len(g.rates)+rate] }

func (g *Gauge) settle(at time.Duration) {
	for g.pending.due(at) {
		c := g.pending.pop()
		g.charge(c.at, c.Key, int64(c.tokens))
	}
}

func (g *Gauge) charge(at time.Duration, key int32, amount int64) {
	g.spend(at, 0, key, amount)
	for rate, w := range g.windows(0, key) {
		if need := g.need(key, rate); at >= g.start && w.used > need.Spent {
			need.Start, need.Spent = w.end-g.rates[rate].Length, w.used
		}
	}
}

// Needs settles all pending charges, and returns one rate's needs by key. It comes last.
func (g *Gauge) Needs(rate int) []Need {
	g.settle(limiter.Forever)
	needs := make([]Need, len(g.needs)/len(g.rates))
	for key := range needs {
		needs[key] = *g.need(int32(key), rate)
	}
	return needs
}
