package sweep

import (
	"slices"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A join adds up some members' counts from the bitsets of their limits.
type join struct {
	checks  []Check
	members []*member
	watched []*subset // by stream; nil unless a check names it
	ofCheck []*subset // nil for a check on all events

	events, tokens int64
	hasTokens      bool
	noisy          subset
	counts         []Rejections // in the batch, by limit; Rejected is -1 until a member asks
	rejected       bitset.Bits
}

// A subset is some of the events that reach the limiter.
type subset struct {
	inBatch bitset.Bits
	events  int64
}

func newSubset() *subset { return &subset{inBatch: bitset.New(sim.BatchSize)} }

func newJoin(r *round, members []*member) *join {
	j := &join{
		checks: r.Checks, members: members, hasTokens: r.Traffic.HasTokens,
		watched: make([]*subset, len(r.Traffic.Streams)),
		noisy:   *newSubset(), counts: make([]Rejections, r.limits), rejected: bitset.New(sim.BatchSize),
	}
	for _, c := range r.Checks {
		var s *subset
		if stream := slices.Index(r.Traffic.Streams, c.Stream); c.Stream != "" && stream < 0 {
			s = newSubset()
		} else if c.Stream != "" {
			if j.watched[stream] == nil {
				j.watched[stream] = newSubset()
			}
			s = j.watched[stream]
		}
		j.ofCheck = append(j.ofCheck, s)
	}
	return j
}

func (j *join) add(b *sim.Batch) error {
	j.sortOut(b.Events)
	for limit := range j.counts {
		j.counts[limit].Rejected = -1
	}
	for _, m := range j.members {
		rejected := j.union(m, b)
		if rejected == nil {
			continue
		}
		all, noisy := rejected.CountWithin(j.noisy.inBatch)
		m.Rejected, m.Collateral = m.Rejected+all, m.Collateral+all-noisy
		for check, s := range j.ofCheck {
			if s != nil {
				_, n := rejected.CountWithin(s.inBatch)
				m.checked[check] += n
			}
		}
		if j.hasTokens {
			for i := range rejected.All {
				*m.Tokens -= int64(max(0, b.Events[i].Tokens))
			}
		}
	}
	return nil
}

// sortOut is the only loop of a join that visits every event.
func (j *join) sortOut(events []limiter.Event) {
	clear(j.noisy.inBatch)
	for _, s := range j.ofCheck {
		if s != nil {
			clear(s.inBatch)
		}
	}
	for i := range events {
		e := &events[i]
		if !e.Reaches() {
			continue
		}
		j.events++
		j.tokens += int64(max(0, e.Tokens))
		if e.Noisy {
			j.noisy.inBatch.Set(i)
			j.noisy.events++
		}
		if s := j.watched[e.Stream]; s != nil {
			s.inBatch.Set(i)
			s.events++
		}
	}
}

// union returns the events that any of a member's limits rejected, or nil if there are none.
func (j *join) union(m *member, b *sim.Batch) (rejected bitset.Bits) {
	for i, limit := range m.limits {
		own, counts := b.Rejected[limit], &j.counts[limit]
		if counts.Rejected < 0 {
			all, noisy := own.CountWithin(j.noisy.inBatch)
			counts.Rejected, counts.Collateral = all, all-noisy
		}
		m.Limits[i].Rejected += counts.Rejected
		m.Limits[i].Collateral += counts.Collateral
		switch {
		case counts.Rejected == 0:
		case rejected == nil:
			rejected = j.rejected
			copy(rejected, own)
		default:
			rejected.Or(own)
		}
	}
	return rejected
}

func (j *join) finish(m *member, r *round) {
	m.Events, m.Noisy, m.Admitted = j.events, j.noisy.events, j.events-m.Rejected
	if j.hasTokens {
		*m.Tokens += j.tokens
	}
	if r.flows != nil {
		m.Client = new(r.losses("", m.Events, m.Rejected))
	}
	for check, c := range j.checks {
		events, rejected := m.Events, m.Rejected
		if s := j.ofCheck[check]; s != nil {
			events, rejected = s.events, m.checked[check]
		}
		if c.Lost {
			losses := r.losses(c.Stream, events, rejected)
			events, rejected = losses.Emitted, losses.Lost
		}
		if m.skipped || !c.Met(events, rejected) {
			m.Missed = append(m.Missed, c.Want)
		}
		m.Met = new(len(m.Missed) == 0)
	}
}
