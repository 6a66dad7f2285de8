package counter

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/radixheap"
)

// A Demand follows one limit's counters on one replica as if it rejected
// nothing, to find what each of its rates would have to allow.
type Demand struct {
	limitState
	pending radixheap.Heap[charge]
	start   time.Duration
	needs   []Need // by key, then rate
}

// A Need is the most that one counter asks of one rate in any window.
type Need struct {
	Start  time.Duration // of the window that spent the most
	Spent  int64
	Admits int64 // the least limit that rejects none of the counter's requests; 0 if it has none
}

// NewDemand returns a Demand in which the requests before start only open and fill windows.
func NewDemand(l Limit, start time.Duration) *Demand {
	return &Demand{limitState: newLimitState(l, 1), start: start, needs: make([]Need, l.Keys*len(l.Rates))}
}

// Admit counts a request against a counter. Times never move back.
func (d *Demand) Admit(event *limiter.Event, key int32) {
	d.settle(event.At)
	if event.At >= d.start {
		for rate, w := range d.windows(0, key) {
			need := d.need(key, rate)
			need.Admits = max(need.Admits, w.spent(event.At)+1)
		}
	}
	if !d.tokens {
		d.charge(event.At, key, 1)
	} else if event.Tokens != limiter.NoTokens {
		d.pending.Push(chargeFor(event, Ref{Key: key}))
	}
}

func (d *Demand) need(key int32, rate int) *Need { return &d.needs[int(key)*len(d.rates)+rate] }

func (d *Demand) settle(at time.Duration) {
	for d.pending.Due(at) {
		landed, c := d.pending.Pop()
		d.charge(landed, c.Key, int64(c.tokens))
	}
}

func (d *Demand) charge(at time.Duration, key int32, amount int64) {
	d.spend(at, 0, key, amount)
	for rate, w := range d.windows(0, key) {
		if need := d.need(key, rate); at >= d.start && w.used > need.Spent {
			need.Start, need.Spent = w.end-d.rates[rate].Length, w.used
		}
	}
}

// Needs settles all pending charges, and returns one rate's needs by key. It comes last.
func (d *Demand) Needs(rate int) []Need {
	d.settle(limiter.Forever)
	needs := make([]Need, len(d.needs)/len(d.rates))
	for key := range needs {
		needs[key] = *d.need(int32(key), rate)
	}
	return needs
}
