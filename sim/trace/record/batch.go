package record

import (
	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
)

// LimitSeparator joins the names of the limits that rejected an event.
const LimitSeparator = "+"

// A Batch is the events of one chunk. Their times count from 1970 or from 0, as in the file.
// Until the batch is merged, their Sender, Stream, Replica and RejectedBy are the batch's own numbers.
type Batch struct {
	Events []limiter.Event
	Packed []byte // the senders, one after another; see Pack

	Streams    Labels // by Event.Stream
	Servers    Labels // by Event.Replica; each name becomes a replica
	RejectedBy Labels // by Event.RejectedBy
	Stats

	senders []packedSender // by Event.Sender
}

type packedSender struct {
	end  int // in Packed
	hash uint64
}

// Reset empties the batch, and keeps its memory.
func (b *Batch) Reset() {
	b.Events, b.Packed, b.senders = b.Events[:0], b.Packed[:0], b.senders[:0]
	b.Streams.Reset()
	b.Servers.Reset()
	b.RejectedBy.Reset()
	b.Stats = Stats{}
}

// Pending returns where the sender of the next event starts in Packed.
func (b *Batch) Pending() int {
	if len(b.senders) == 0 {
		return 0
	}
	return b.senders[len(b.senders)-1].end
}

// Add takes an event whose sender has just been appended to Packed.
func (b *Batch) Add(event limiter.Event, line int) {
	event.Sender = int32(len(b.senders))
	b.senders = append(b.senders, packedSender{len(b.Packed), intern.Hash(View(b.Packed[b.Pending():]))})
	b.Events = append(b.Events, event)
	b.Kept++
	b.Extent.Include(Instant{event.At, line})
}

// NumberSenders appends to ids the number that each of the batch's senders has in a table.
func (b *Batch) NumberSenders(table *intern.Table, ids []int32) []int32 {
	start := 0
	for _, sender := range b.senders {
		ids = append(ids, table.CopyHashed(View(b.Packed[start:sender.end]), sender.hash))
		start = sender.end
	}
	return ids
}
