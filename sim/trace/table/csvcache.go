package table

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// Most rows of a large CSV repeat an earlier row in all but their time, tokens and latency. Such a row is not split
// into cells. The rest of its text is looked up, and it reuses the event that the earlier row became.
// Any row that is new, or unusual in any way, is read cell by cell.

// A scannedRow is a line of the chunk, with the cells that are not in its key.
type scannedRow struct {
	end         int    // in the chunk, after its line break
	key         string // the key cells with their separators
	at, latency time.Duration
	tokens      int32
	isUsual     bool // the fields from key to tokens are set
}

// rowsAtOnce is how many rows go through each step together. With a step for the look-ups
// alone, their cache misses overlap, and the lock is held only briefly.
const rowsAtOnce = 128

type rowGroup struct {
	rows   [rowsAtOnce]scannedRow
	keys   [rowsAtOnce]fingerprint
	cached [rowsAtOnce]cachedRow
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
			g.keys[count], end = fingerprintOf(row.key), row.end
		}
		v.cache.find(g.keys[:count], g.cached[:count])
		for i := range count {
			row, cached := &g.rows[i], &g.cached[i]
			// On a rejected row, 0 tokens may mean that they are not known.
			if row.isUsual && !cached.isFree() && (row.tokens != 0 || cached.observed != limiter.Rejected) {
				e := batch.AddNumbered(row.at, line)
				e.Latency, e.Tokens, e.Sender, e.Stream = row.latency, row.tokens, cached.sender, cached.stream
				e.RejectedBy, e.Replica = cached.rejectedBy, cached.replica
				e.Observed, e.Noisy = cached.observed, cached.noisy
			} else if bad := v.parseNew(c.Text[start:row.end], line, row, g.keys[i], batch); bad != nil {
				return bad
			}
			start, line = row.end, line+1
		}
	}
	return nil
}

func (v *csvParser) parseNew(
	text string, line int, row *scannedRow, key fingerprint, batch *record.Batch,
) *record.Error {
	index := len(batch.Events)
	if bad := v.parseLine(text, line, batch); bad != nil {
		return bad
	}
	// Failed rows are counted by cause, which the cache does not do.
	if row.isUsual && len(batch.Events) == index+1 && batch.Events[index].Observed != limiter.Failed {
		v.newRows = append(v.newRows, newRow{key, index})
	}
	return nil
}

// Merge adds the batch's new rows to the cache, now that their events have the trace's numbers.
func (v *csvParser) Merge(batch *record.Batch, file *record.File) {
	v.cache.add(v.newRows, batch.Events)
	v.newRows = v.newRows[:0]
	v.rowParser.Merge(batch, file)
}
