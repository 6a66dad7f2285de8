package eventlimit

import (
	"time"

	"github.com/ratelab/ratelab/internal/lru"
)

// cache is the plugin's LRU. It has a fixed number of slots, each holding one key's bucket.
// The LRU orders the slots, not the keys, so an eviction reuses an entry and
// allocates nothing.
type cache struct {
	order  *lru.Order
	owners []int32 // by slot

	// These have an entry for each key. They are apart so that the slots fit in the processor's cache.
	slots  []int32         // the one that it had last, which it may since have lost
	fullAt []time.Duration // when its bucket would be full had it never been evicted
	// With very many keys, only those that this replica has seen have entries, and sparse gives the index of each.
	sparse map[int32]int32
}

// mostDenseKeys bounds the entries, over all replicas, that are set aside before any key is met.
const mostDenseKeys = 8 << 20

const noOwner = -1

func newCache(keys, size, replicas int) *cache {
	c := &cache{order: lru.New(size), owners: make([]int32, size)}
	if keys*replicas <= mostDenseKeys {
		c.slots, c.fullAt = make([]int32, keys), make([]time.Duration, keys)
	} else {
		c.sparse = map[int32]int32{}
	}
	c.empty()
	return c
}

func (c *cache) empty() {
	for slot := range c.owners {
		c.owners[slot] = noOwner
	}
	clear(c.slots)
	clear(c.fullAt)
}

func (c *cache) entry(key int32) int32 {
	if c.sparse != nil {
		return c.sparseIndex(key)
	}
	return key
}

func (c *cache) sparseIndex(key int32) int32 {
	index, met := c.sparse[key]
	if !met {
		index, c.slots, c.fullAt = int32(len(c.slots)), append(c.slots, 0), append(c.fullAt, 0)
		c.sparse[key] = index
	}
	return index
}

// use returns the key's slot, and the key that held it before.
func (c *cache) use(key int32) (slot, previous int32) {
	entry := c.entry(key)
	slot, oldest := c.slots[entry], c.order.Oldest()
	if c.owners[slot] != key {
		slot = oldest
	}
	previous = c.owners[slot]
	c.owners[slot], c.slots[entry] = key, slot
	c.order.Use(slot)
	return slot, previous
}

// peek returns the key's slot, if it has one, without refreshing it.
func (c *cache) peek(key int32) (slot int32, held bool) {
	entry := c.entry(key)
	slot = c.slots[entry]
	return slot, c.owners[slot] == key
}
