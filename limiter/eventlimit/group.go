package eventlimit

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// group replays one limit on every replica.
type group struct {
	keyOf   []int32
	shape   *shape
	slots   int      // buckets on each replica
	buckets []bucket // replica after replica
	caches  []*cache // by replica; nil when every key fits, since an LRU that cannot fill need not be kept
	stats   limiter.Stats
	off     bool
}

func newGroup(l Limit, keys *limiter.Keys, replicas int) *group {
	g := &group{keyOf: keys.Of, shape: newShape(l), slots: len(keys.Names)}
	if size := int(l.Buckets()); size > 0 && size < g.slots {
		for range replicas {
			g.caches = append(g.caches, newCache(g.slots, size))
		}
		g.slots = size
	}
	g.buckets = make([]bucket, g.slots*replicas)
	return g
}

func (g *group) Decide(events []limiter.Event, first int, refused []limiter.Bitset) {
	switch {
	case g.off:
	case g.caches != nil:
		g.decideCached(events, first, refused[0])
	default:
		g.decideUncached(events, first, refused[0])
	}
}

func (g *group) decideUncached(events []limiter.Event, first int, refused limiter.Bitset) {
	keyOf, buckets, slots, shape := g.keyOf, g.buckets, g.slots, g.shape
	for i := first; i < len(events); i++ {
		event := &events[i]
		if !event.Reaches() {
			continue
		}
		// This is bucket.take, which the compiler will not inline.
		b := &buckets[int(event.Replica)*slots+int(keyOf[event.Sender])]
		if !b.takeFromFull(shape, event.At) && (event.At < b.dryUntil || !b.takeFromPartial(shape, event.At)) {
			refused.Set(i)
		}
	}
}

func (g *group) decideCached(events []limiter.Event, first int, refused limiter.Bitset) {
	for i := first; i < len(events); i++ {
		event := &events[i]
		if !event.Reaches() {
			continue
		}
		cache, key := g.caches[event.Replica], g.keyOf[event.Sender]
		slot, evicted := cache.use(key)
		b := &g.buckets[int(event.Replica)*g.slots+int(slot)]
		if evicted {
			b.renew()
			g.stats.Evictions++
		}
		if !b.take(g.shape, event.At) {
			refused.Set(i)
			g.stats.Unearned--
		}
		if !cache.passesUncached(g.shape, key, event.At) {
			g.stats.Unearned++
		}
	}
}

func (g *group) Enforce(_ int, on bool) { g.off = !on }

func (g *group) Reset(_ time.Duration, _, replica int) {
	for i := range g.slots {
		g.buckets[replica*g.slots+i].renew()
	}
	if g.caches != nil {
		g.caches[replica].empty()
	}
}

func (g *group) Remaining(at time.Duration, _, replica int, key int32) float64 {
	slot := key
	if g.caches != nil {
		if slot = g.caches[replica].keys[key].slot - 1; slot < 0 {
			return float64(g.shape.burst)
		}
	}
	return g.buckets[replica*g.slots+int(slot)].tokens(g.shape, at)
}

func (g *group) ClearStats() { g.stats = limiter.Stats{} }

func (g *group) Stats() []limiter.Stats {
	return []limiter.Stats{{Evictions: g.stats.Evictions, Unearned: max(0, g.stats.Unearned)}}
}
