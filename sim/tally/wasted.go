package tally

import (
	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// wastedTokens is the part of a tally that finds quiet events lost to a limit on
// the total because others, which were rejected anyway, had taken its tokens.
type wastedTokens struct {
	limit     int
	second    int64
	replicas  []waste // in that second
	total     waste
	explained int64 // the victims that tokens wasted in the same second, on the same replica, would have saved

	wasted, victims bitset.Bits // in the current batch
}

type waste struct {
	wasted  int64 // events that took the limit's token, and that another limit rejected
	victims int64 // quiet events that only this limit rejected
}

func newWastedTokens(limit, replicas int) *wastedTokens {
	return &wastedTokens{
		limit: limit, replicas: make([]waste, replicas), wasted: bitset.New(sim.BatchSize),
		victims: bitset.New(sim.BatchSize),
	}
}

func (s *wastedTokens) add(y *tally, events []limiter.Event, byLimit []bitset.Bits) {
	if y.rejected.Count(0, len(events)) == 0 {
		return
	}
	for i, own := range byLimit[s.limit] {
		s.wasted[i], s.victims[i] = y.rejected[i]&^own, own&^y.noisy[i]
		for other, set := range byLimit {
			if other != s.limit {
				s.victims[i] &^= set[i]
			}
		}
	}
	for from := 0; from < len(events); {
		m := y.result.Timeline.secondOf(events[from].At)
		to := sim.FirstAt(events, from, m.end)
		if m.number != s.second {
			s.closeSecond()
			s.second = m.number
		}
		s.count(events, from, to)
		from = to
	}
}

func (s *wastedTokens) count(events []limiter.Event, from, to int) {
	if len(s.replicas) == 1 {
		s.replicas[0].wasted += s.wasted.Count(from, to)
		s.replicas[0].victims += s.victims.Count(from, to)
		return
	}
	for i := from; i < to; i++ {
		replica := &s.replicas[events[i].Replica]
		replica.wasted += bitset.Bit(s.wasted.Has(i))
		replica.victims += bitset.Bit(s.victims.Has(i))
	}
}

func (s *wastedTokens) closeSecond() {
	for _, replica := range s.replicas {
		s.explained += min(replica.wasted, replica.victims)
		s.total.wasted += replica.wasted
		s.total.victims += replica.victims
	}
	clear(s.replicas)
}
