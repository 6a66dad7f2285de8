package eventlimit

import (
	"math/bits"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit/bucket"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// group replays one limit on every replica.
type group struct {
	name    string
	keyOf   []int32
	params  *bucket.Params
	slots   int             // buckets on each replica
	buckets []bucket.Bucket // replica after replica
	fullAt  []time.Duration // in place of buckets, after Approximate
	caches  []*cache        // by replica; nil when every key fits, since an LRU that cannot fill need not be kept
	off     bool

	evictions             int64
	admittedAfterEviction int64 // at least this many events passed only because evictions refilled their buckets
}

func newGroup(name string, l Limit, keys *limiter.Keys, replicas int) *group {
	g := &group{name: name, keyOf: keys.Of, params: bucket.NewParams(l.Rate(), l.Burst), slots: len(keys.Names)}
	if size := int(l.Buckets()); size > 0 && size < g.slots {
		for range replicas {
			g.caches = append(g.caches, newCache(g.slots, size, replicas))
		}
		g.slots = size
	}
	g.buckets = make([]bucket.Bucket, g.slots*replicas)
	return g
}

// Decide works a word of the bitset at a time, in several short loops, so that
// their random reads overlap instead of waiting on each other.
func (g *group) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	var refs [64]bucket.Ref
	for !g.off && first < len(events) {
		chunk := events[first:min(len(events), (first|63)+1)]
		if g.caches == nil {
			g.findBuckets(chunk, refs[:len(chunk)])
		} else {
			g.findCachedBuckets(chunk, refs[:len(chunk)])
		}
		var word uint64
		if g.fullAt == nil {
			word = g.params.Spend(g.buckets, chunk, refs[:])
		} else {
			word = g.spendRoughly(chunk, refs[:])
		}
		rejected[0][first/64] |= word << (first % 64)
		g.admittedAfterEviction -= int64(bits.OnesCount64(word))
		first += len(chunk)
	}
}

func (g *group) findBuckets(events []limiter.Event, refs []bucket.Ref) {
	keyOf, slots := g.keyOf, int32(g.slots)
	for i := range refs {
		event := &events[i]
		index := int32(event.Replica)
		if slots > 1 { // one key needs no look-up, which with many senders would miss the cache
			index = index*slots + keyOf[event.Sender]
		}
		refs[i] = bucket.At(index)
		if !event.Reaches() {
			refs[i] = bucket.None
		}
	}
}

func (g *group) findCachedBuckets(events []limiter.Event, refs []bucket.Ref) {
	var keys [64]int32
	for i := range events {
		keys[i] = g.keyOf[events[i].Sender]
	}
	if g.fullAt == nil {
		g.admittedAfterEviction += g.rejectedWithoutEvictions(events, keys[:len(events)])
	}
	var evictions int64
	for i := range refs {
		event := &events[i]
		refs[i] = bucket.None
		if !event.Reaches() {
			continue
		}
		slot, previous := g.caches[event.Replica].use(keys[i])
		refs[i] = bucket.At(int32(event.Replica)*int32(g.slots) + slot).RefilledIf(previous != keys[i])
		evictions += bitset.Bit(previous != keys[i]) & bitset.Bit(previous != noOwner)
	}
	g.evictions += evictions
}

// rejectedWithoutEvictions shows how much the evictions let through.
func (g *group) rejectedWithoutEvictions(events []limiter.Event, keys []int32) (rejected int64) {
	for i := range events {
		if event := &events[i]; event.Reaches() {
			c := g.caches[event.Replica]
			entry := c.entry(keys[i])
			rejected += g.params.SpendRoughly(&c.fullAt[entry], event.At)
		}
	}
	return rejected
}

func (g *group) Enforce(_ int, on bool) { g.off = !on }

func (g *group) Reset(_ time.Duration, _, replica int) {
	for i := replica * g.slots; i < (replica+1)*g.slots; i++ {
		if g.fullAt == nil {
			g.buckets[i].Fill()
		} else {
			g.fullAt[i] = 0
		}
	}
	if g.caches != nil {
		g.caches[replica].empty()
	}
}

func (g *group) Remaining(at time.Duration, _, replica int, key int32) float64 {
	slot, held := key, true
	if g.caches != nil {
		slot, held = g.caches[replica].peek(key)
	}
	if !held {
		return float64(g.params.Burst())
	}
	return g.buckets[replica*g.slots+int(slot)].Tokens(g.params, at)
}

func (g *group) ClearStats() { g.evictions, g.admittedAfterEviction = 0, 0 }

func (g *group) Stats() []limiter.Stats {
	stats := limiter.Stats{Numbers: []limiter.Number{{Key: "evictions", Heading: "evictions", Value: g.evictions}}}
	if g.evictions > 0 && g.admittedAfterEviction > 0 {
		finding := limiter.Findingf("evictions",
			"Evictions handed out fresh bursts: %s has more keys than its cacheSize of %d, "+
				"and let through at least %s that it would otherwise have rejected. Raise its cacheSize.",
			g.name, g.slots, words.Count(g.admittedAfterEviction, "event"))
		finding.Caveat = "evictions hand out fresh bursts"
		stats.Findings = append(stats.Findings, finding)
	}
	return []limiter.Stats{stats}
}
