package backlog

import (
	"math/bits"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// A CurveFinder fills in the least burst at several rates, in one pass.
type CurveFinder struct {
	Demand
	curve          []Numbers
	refills, peaks []uint64        // by rate
	last           []time.Duration // by key
	backlogs       []uint64        // by key, then rate
}

// NewCurveFinder takes a curve whose rates are set.
func NewCurveFinder(d Demand, curve []Numbers) *CurveFinder {
	keys := len(d.Keys.Names)
	t := &CurveFinder{
		Demand: d, curve: curve, peaks: make([]uint64, len(curve)),
		last: make([]time.Duration, keys), backlogs: make([]uint64, keys*len(curve)),
	}
	for _, n := range curve {
		t.refills = append(t.refills, refillAt(n.QPS))
	}
	return t
}

func (t *CurveFinder) Read(events []limiter.Event) {
	events = sizing.Since(events, t.Start)
	refills, peaks := t.refills, t.peaks[:len(t.refills)]
	for i := range events {
		e := &events[i]
		if !t.includes(e) {
			continue
		}
		key := int(t.Keys.Of[e.Sender])
		backlogs, gap := t.backlogs[key*len(refills):][:len(refills)], uint64(e.At-t.last[key])
		t.last[key] = e.At
		for rate, refill := range refills {
			high, regained := bits.Mul64(refill, gap)
			missing, borrow := bits.Sub64(backlogs[rate], regained, 0)
			_, borrow = bits.Sub64(0, high, borrow)
			backlogs[rate] = missing&(borrow-1) + token
			if backlogs[rate] > peaks[rate] {
				peaks[rate] = backlogs[rate]
			}
		}
	}
}

// Again fills in the bursts, and asks for no other pass.
func (t *CurveFinder) Again() bool {
	for i := range t.curve {
		t.curve[i].Burst = burstFor(t.peaks[i], t.curve[i].QPS)
	}
	return false
}
