package eventlimit

import (
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// cache lends a fixed number of slots to dense keys, least recently used first.
// The LRU orders the slots, not the keys, so an eviction reuses an entry and
// allocates nothing.
type cache struct {
	order  *simplelru.LRU[int32, struct{}]
	owners []int32 // by slot
	keys   []cachedKey
}

type cachedKey struct {
	slot int32 // plus one; 0 when the key has none
	// fullAt is when the key's bucket would be full had it never been evicted.
	fullAt time.Duration
}

func newCache(keys, size int) *cache {
	order, _ := simplelru.NewLRU[int32, struct{}](size, nil) // fails only for a size below 1
	return &cache{order: order, owners: make([]int32, 0, size), keys: make([]cachedKey, keys)}
}

// use returns the key's slot, and whether another key had to give it up.
func (c *cache) use(key int32) (slot int32, evicted bool) {
	entry := &c.keys[key]
	switch {
	case entry.slot > 0:
		slot = entry.slot - 1
	case len(c.owners) < cap(c.owners):
		slot = int32(len(c.owners))
		c.owners = append(c.owners, key)
		c.order.Add(slot, struct{}{})
	default:
		slot, _, evicted = c.order.GetOldest()
		c.keys[c.owners[slot]].slot = 0
		c.owners[slot] = key
	}
	entry.slot = slot + 1
	c.order.Get(slot)
	return slot, evicted
}

// passesUncached reports whether the event might have passed with no evictions
// at all. It errs toward yes, so what it refuses is a lower bound.
func (c *cache) passesUncached(s *shape, key int32, at time.Duration) bool {
	entry := &c.keys[key]
	fullAt := max(entry.fullAt, at)
	if float64(fullAt-at-dryMargin) > float64(s.burst-1)*s.perToken {
		return false
	}
	entry.fullAt = fullAt + s.atLeast
	return true
}

func (c *cache) empty() {
	c.order.Purge()
	c.owners = c.owners[:0]
	clear(c.keys)
}
