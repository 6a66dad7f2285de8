package table

import (
	"math/rand/v2"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/ratelab/ratelab/limiter"
)

// A fingerprint stands for the key cells of a row. It is a 128-bit hash with a random seed, so among a million
// distinct rows the odds that two share one are below 1 in 10^26. It is never zero.
type fingerprint struct{ high, low uint64 }

var fingerprintSeed = rand.Uint64()

func fingerprintOf(key string) fingerprint {
	hash := xxh3.HashString128Seed(key, fingerprintSeed)
	return fingerprint{hash.Hi | 1, hash.Lo}
}

// A cachedRow is the part of an event that a row's key cells decide, with the trace's numbers.
type cachedRow struct {
	key                fingerprint // zero if the place is free
	sender             int32
	stream, rejectedBy uint16
	replica            uint8
	observed           limiter.Verdict
	noisy              bool
}

func (r *cachedRow) isFree() bool { return r.key.high == 0 }

// A rowCache remembers what the rows of one file became. Parsers read it side by side, and Merge adds to it.
//
// It is an open-addressed hash table, so that a look-up reads memory once, and many look-ups can wait for it together.
type rowCache struct {
	mu    sync.RWMutex
	rows  []cachedRow // a power of two of them
	count int
}

const (
	firstCacheSize = 1 << 10
	// maxCachedRows bounds the cache, at 32 MiB, for a file whose rows never repeat.
	maxCachedRows = 3 << 18
)

func newRowCache() *rowCache { return &rowCache{rows: make([]cachedRow, firstCacheSize)} }

// place returns where a key is, or else the free place where it belongs.
func (c *rowCache) place(key fingerprint) *cachedRow {
	mask := uint64(len(c.rows) - 1)
	for i := key.low & mask; ; i = (i + 1) & mask {
		if row := &c.rows[i]; row.key == key || row.isFree() {
			return row
		}
	}
}

// find copies out the row of each key. For a key that is not in the cache, the row's own key is zero.
func (c *rowCache) find(keys []fingerprint, rows []cachedRow) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	mask := uint64(len(c.rows) - 1)
	for i, key := range keys {
		rows[i] = c.rows[key.low&mask]
	}
	for i, key := range keys {
		if rows[i].key != key {
			rows[i] = *c.place(key)
		}
	}
}

// A newRow is a row that is to be added to the cache.
type newRow struct {
	key   fingerprint
	event int // in the batch
}

// add must not run beside another call of itself.
func (c *rowCache) add(rows []newRow, events []limiter.Event) {
	rows = rows[:min(len(rows), maxCachedRows-c.count)]
	if len(rows) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, row := range rows {
		if 4*c.count >= 3*len(c.rows) {
			c.grow()
		}
		if place, e := c.place(row.key), &events[row.event]; place.key != row.key {
			*place = cachedRow{row.key, e.Sender, e.Stream, e.RejectedBy, e.Replica, e.Observed, e.Noisy}
			c.count++
		}
	}
}

func (c *rowCache) grow() {
	old := c.rows
	c.rows = make([]cachedRow, 2*len(old))
	for _, row := range old {
		if !row.isFree() {
			*c.place(row.key) = row
		}
	}
}
