// Package store holds the events of a trace in little memory: 16 bytes each, or 28 if any has a latency or tokens.
package store

import (
	"math"
	"time"

	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Events is a list of events. The zero value is empty.
type Events struct {
	// The events are all in plain until one has a latency or tokens, and from then on all in withUsage.
	plain     chunked.Slice[plainEvent]
	withUsage chunked.Slice[usageEvent]

	latest   time.Duration
	unsorted bool
}

// Len returns the number of events.
func (e *Events) Len() int { return e.plain.Len() + e.withUsage.Len() }

// Add appends events.
func (e *Events) Add(events ...limiter.Event) {
	if e.Len() == 0 {
		e.latest = math.MinInt64
	}
	hasUsage, unsorted, latest := e.withUsage.Len() > 0, e.unsorted, e.latest
	for i := range events {
		event := &events[i]
		hasUsage = hasUsage || event.Latency != 0 || event.Tokens != limiter.NoTokens
		unsorted = unsorted || event.At < latest
		latest = event.At
	}
	e.unsorted, e.latest = unsorted, latest
	if hasUsage && e.plain.Len() > 0 {
		e.plain.Drain(e.addWithoutUsage)
	}
	for len(events) > 0 {
		if hasUsage {
			events = events[packUsage(e.withUsage.Extend(len(events)), events):]
		} else {
			events = events[packPlain(e.plain.Extend(len(events)), events):]
		}
	}
}

func (e *Events) addWithoutUsage(events []plainEvent) {
	for _, event := range events {
		e.withUsage.Add(usageEvent{at: split(uint64(event.at)), labels: split(event.labels), tokens: limiter.NoTokens})
	}
}

// Sort puts the events in time order, with ties in the order that they were added.
func (e *Events) Sort() {
	if e.unsorted {
		e.plain.Sort(func(p *plainEvent) int64 { return int64(p.at) })
		e.withUsage.Sort(func(u *usageEvent) int64 { return int64(u.at.whole()) })
	}
}

// readAt copies the events from an index on, at most to the end of their block, and returns how many.
func (e *Events) readAt(index int, buffer []limiter.Event) int {
	if e.withUsage.Len() > 0 {
		return unpackUsage(buffer, e.withUsage.From(index))
	}
	return unpackPlain(buffer, e.plain.From(index))
}

// Open is a sim.Traffic's Open.
func (e *Events) Open() sim.Reader {
	next := 0
	return func(buffer []limiter.Event) int {
		start := next
		for next < e.Len() && next-start < len(buffer) {
			next += e.readAt(next, buffer[next-start:])
		}
		return next - start
	}
}

// runLength keeps a run of events in the processor's fastest cache.
const runLength = 512

// Runs yields all the events, some at a time. A run is valid only until the next is yielded.
func (e *Events) Runs(yield func([]limiter.Event) bool) {
	buffer := make([]limiter.Event, runLength)
	for next := 0; next < e.Len(); {
		n := e.readAt(next, buffer)
		if !yield(buffer[:n]) {
			return
		}
		next += n
	}
}

// All yields each event. It is valid only until the next is yielded.
func (e *Events) All(yield func(*limiter.Event) bool) {
	for run := range e.Runs {
		for i := range run {
			if !yield(&run[i]) {
				return
			}
		}
	}
}

// A Renumbering gives the new number of each sender, stream and replica, and the time that becomes 0.
type Renumbering struct {
	Senders  []int32
	Streams  []uint16
	Replicas []uint8
	Origin   time.Duration
}

// Renumber changes every event.
func (e *Events) Renumber(r *Renumbering) {
	for event := range e.plain.All {
		event.at -= r.Origin
		event.labels = r.apply(event.labels)
	}
	for event := range e.withUsage.All {
		event.at = split(event.at.whole() - uint64(r.Origin))
		event.labels = split(r.apply(event.labels.whole()))
	}
}
