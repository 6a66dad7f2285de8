package eventlimit

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit/bucket"
)

// KeysAreIndependent is true unless one key can evict another from the cache.
func (g *group) KeysAreIndependent() bool { return g.caches == nil }

// Approximate keeps only the time when each bucket is full, unless that would be too coarse.
func (g *group) Approximate() {
	if g.params.CanSpendRoughly() {
		g.fullAt, g.buckets = make([]time.Duration, len(g.buckets)), nil
	}
}

// spendRoughly stands in for Params.Spend.
func (g *group) spendRoughly(events []limiter.Event, refs []bucket.Ref) (rejected uint64) {
	for i, ref := range refs[:len(events)] {
		if ref != bucket.None {
			fullAt := &g.fullAt[ref.Index()]
			*fullAt &= ref.StateMask()
			rejected |= uint64(g.params.SpendRoughly(fullAt, events[i].At)) << (i & 63)
		}
	}
	return rejected
}
