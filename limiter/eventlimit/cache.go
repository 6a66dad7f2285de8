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
	keys   []cachedKey
	// With very many keys, keys holds only those that this replica has seen, and sparse gives the index of each.
	sparse map[int32]int32
}

// mostDenseKeys bounds the entries, over all replicas, that are set aside before any key is met.
const mostDenseKeys = 8 << 20

const noOwner = -1

type cachedKey struct {
	slot   int32         // the one that it had last, which it may since have lost
	fullAt time.Duration // when its bucket would be full had it never been evicted
}

func newCache(keys, size, replicas int) *cache {
	c := &cache{order: lru.New(size), owners: make([]int32, size)}
	if keys*replicas <= mostDenseKeys {
		c.keys = make([]cachedKey, keys)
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
	clear(c.keys)
}

func (c *cache) entry(key int32) *cachedKey {
	if c.sparse != nil {
		key = c.sparseIndex(key)
	}
	return &c.keys[key]
}

func (c *cache) sparseIndex(key int32) int32 {
	index, met := c.sparse[key]
	if !met {
		index, c.keys = int32(len(c.keys)), append(c.keys, cachedKey{})
		c.sparse[key] = index
	}
	return index
}

// use returns the key's slot, and the key that held it before.
func (c *cache) use(key int32) (slot, previous int32) {
	entry := c.entry(key)
	if c.owners[entry.slot] != key {
		entry.slot = c.order.Oldest()
	}
	slot, previous = entry.slot, c.owners[entry.slot]
	c.owners[slot] = key
	c.order.Use(slot)
	return slot, previous
}

// peek returns the key's slot, if it has one, without refreshing it.
func (c *cache) peek(key int32) (slot int32, held bool) {
	slot = c.entry(key).slot
	return slot, c.owners[slot] == key
}
