package table

import (
	"sync"
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// Most rows of a large CSV repeat an earlier row in all but their time, tokens and latency. Such a row is not split
// into cells. The rest of its text is looked up, and it reuses the event that the earlier row became.
// Any row that is new, or unusual in any way, is read cell by cell, so the cache changes no result.

// A rowCache remembers the events that rows of one file became. Parsers read it side by side, and Merge adds to it.
type rowCache struct {
	mu     sync.RWMutex
	keys   intern.Table
	events chunked.Slice[limiter.Event] // by key, with the trace's numbers
	bytes  int
}

// maxCacheBytes bounds the cache for a file whose rows never repeat.
const maxCacheBytes = 24 << 20

func (c *rowCache) add(key string, hash uint64, event limiter.Event) {
	const overhead = 64 // of an entry besides its key
	if c.bytes < maxCacheBytes && int(c.keys.CopyHashed(key, hash)) == c.events.Len() {
		c.events.Add(event)
		c.bytes += len(key) + overhead
	}
}

// A scannedRow is a line of the chunk, with the cells that are not in its key.
type scannedRow struct {
	end         int    // in the chunk, after its line break
	key         string // the key cells with their separators
	at, latency time.Duration
	tokens      int32
	isUsual     bool // the fields from key to tokens are set
}

// A newRow is a row that Merge will add to the cache.
type newRow struct {
	key   string
	hash  uint64
	event int // in the batch
}

// rowsAtOnce is how many rows go through each step together. With a step for the look-ups
// alone, their cache misses overlap, and the lock is held only briefly.
const rowsAtOnce = 128

type rowGroup struct {
	rows   [rowsAtOnce]scannedRow
	keys   [rowsAtOnce]string
	hashes [rowsAtOnce]uint64
	ids    [rowsAtOnce]int32
	events [rowsAtOnce]limiter.Event
}

// parseCached reads a chunk that has no quotes.
func (v *csvParser) parseCached(c *record.Chunk, batch *record.Batch) *record.Error {
	var g rowGroup
	v.keys = v.keys[:0]
	for start, line := 0, c.Line; start < len(c.Text); {
		count := 0
		for end := start; count < rowsAtOnce && end < len(c.Text); count++ {
			row := &g.rows[count]
			v.scan(c.Text, end, line+count, row, batch)
			g.keys[count], g.hashes[count], end = row.key, intern.Hash(row.key), row.end
		}
		v.cache.find(&g, count)
		for i := range count {
			row, event := &g.rows[i], &g.events[i]
			// On a rejected row, 0 tokens may mean that they are not known.
			if row.isUsual && g.ids[i] >= 0 && (row.tokens != 0 || event.Observed != limiter.Rejected) {
				added := batch.AddNumbered(event, row.at, line)
				added.Latency, added.Tokens = row.latency, row.tokens
			} else if bad := v.parseNew(c.Text[start:row.end], line, row, batch); bad != nil {
				return bad
			}
			start, line = row.end, line+1
		}
	}
	return nil
}

// find sets the ID of the group's first rows, and copies out the events of those that are in the cache.
func (c *rowCache) find(g *rowGroup, count int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	c.keys.FindAll(g.keys[:count], g.hashes[:count], g.ids[:count])
	for i, id := range g.ids[:count] {
		if id >= 0 {
			g.events[i] = *c.events.At(int(id))
		}
	}
}

func (v *csvParser) parseNew(text string, line int, row *scannedRow, batch *record.Batch) *record.Error {
	index := len(batch.Events)
	if bad := v.parseLine(text, line, batch); bad != nil {
		return bad
	}
	// Failed rows are counted by cause, which the cache does not do.
	if row.isUsual && len(batch.Events) == index+1 && batch.Events[index].Observed != limiter.Failed {
		v.newRows = append(v.newRows, newRow{row.key, intern.Hash(row.key), index})
	}
	return nil
}

// Merge adds the batch's new rows to the cache, now that their events have the trace's numbers.
func (v *csvParser) Merge(batch *record.Batch, file *record.File) {
	if cache := v.cache; len(v.newRows) > 0 && cache.bytes < maxCacheBytes {
		cache.mu.Lock()
		for _, row := range v.newRows {
			cache.add(row.key, intern.Hash(row.key), batch.Events[row.event])
		}
		cache.mu.Unlock()
	}
	v.newRows = v.newRows[:0]
	v.rowParser.Merge(batch, file)
}
