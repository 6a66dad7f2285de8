package eventlimit

import (
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ratelab/ratelab/limiter"
)

// buckets holds one limit's buckets on one replica.
type buckets struct {
	store []bucket
	// The rest is unused when every key fits, since an LRU that cannot fill need not be kept.
	cache *simplelru.LRU[int32, int32]
	owed  []time.Duration
	stats *limiter.Stats
}

func newBuckets(keys, cacheSize int, stats *limiter.Stats) *buckets {
	if cacheSize == 0 || keys <= cacheSize {
		return &buckets{store: make([]bucket, keys)}
	}
	cache, _ := simplelru.NewLRU[int32, int32](cacheSize, nil)
	return &buckets{store: make([]bucket, cacheSize), cache: cache, owed: make([]time.Duration, keys), stats: stats}
}

func (b *buckets) get(key int32, at time.Duration) *bucket {
	if b.cache != nil {
		key = b.slot(key, at)
	}
	return &b.store[key]
}

func (b *buckets) slot(key int32, at time.Duration) int32 {
	if slot, ok := b.cache.Get(key); ok {
		return slot
	}
	slot := int32(b.cache.Len())
	if int(slot) == len(b.store) {
		var old int32
		old, slot, _ = b.cache.RemoveOldest()
		b.owed[old] = b.store[slot].fullAt
		b.stats.Evictions++
	}
	if at < b.owed[key] {
		b.stats.FreshBursts++
	}
	b.cache.Add(key, slot)
	b.store[slot].refill()
	return slot
}

func (b *buckets) peek(key int32) *bucket {
	if b.cache == nil {
		return &b.store[key]
	}
	if slot, ok := b.cache.Peek(key); ok {
		return &b.store[slot]
	}
	return nil
}
