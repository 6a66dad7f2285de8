package record

import (
	"iter"
	"time"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
)

// LimitSeparator joins the names of the limits that rejected an event.
const LimitSeparator = "+"

// A Batch is the events of one chunk. Their times count from 1970 or from 0, as in the file.
// Until the batch is merged, the events given to Add have the batch's own numbers for Stream, Replica and RejectedBy.
type Batch struct {
	Events []limiter.Event
	Packed []byte // the senders, one after another; see Pack

	Streams    Labels // by Event.Stream
	Servers    Labels // by Event.Replica; each name becomes a replica
	RejectedBy Labels // by Event.RejectedBy
	Stats

	senders []packedSender // one for each call of Add
}

type packedSender struct {
	event int32 // in Events
	end   int32 // in Packed
	hash  uint64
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
	return int(b.senders[len(b.senders)-1].end)
}

// Add takes an event whose sender has just been appended to Packed.
func (b *Batch) Add(event limiter.Event, line int) {
	hash := intern.Hash(View(b.Packed[b.Pending():]))
	b.senders = append(b.senders, packedSender{event: int32(len(b.Events)), end: int32(len(b.Packed)), hash: hash})
	b.Events = append(b.Events, event)
	b.Kept++
	b.Extent.Include(Instant{event.At, line})
}

// AddNumbered returns a new event, to which the caller gives the trace's numbers, as an earlier batch showed them.
// It counts the record, and reads its time into the clock.
func (b *Batch) AddNumbered(at time.Duration, line int) *limiter.Event {
	b.Events = append(b.Events, limiter.Event{At: at})
	b.Kept++
	b.Count(line)
	instant := Instant{at, line}
	if !b.Clock.ReadUsual(instant) {
		b.Clock.Read(instant)
	}
	b.Extent.Include(instant)
	return &b.Events[len(b.Events)-1]
}

// NumberSenders sets the Sender of each event that was given to Add, from the trace's table, and yields the event.
func (b *Batch) NumberSenders(table *intern.Table) iter.Seq[*limiter.Event] {
	return func(yield func(*limiter.Event) bool) {
		start := int32(0)
		for _, sender := range b.senders {
			event := &b.Events[sender.event]
			event.Sender = table.CopyHashed(View(b.Packed[start:sender.end]), sender.hash)
			start = sender.end
			if !yield(event) {
				return
			}
		}
	}
}
