package record

import (
	"github.com/ratelab/ratelab/internal/chunked"
	"github.com/ratelab/ratelab/limiter"
)

// Events holds the events of a trace.
type Events struct {
	added  chunked.Slice[limiter.Event]
	sorted []limiter.Event
}

// Add appends events.
func (e *Events) Add(events ...limiter.Event) {
	for _, event := range events {
		e.added.Add(event)
	}
}

// Sort puts the events in time order, with ties in the order that they were added.
func (e *Events) Sort() []limiter.Event {
	e.sorted = make([]limiter.Event, e.added.Len())
	for i, from := range e.added.Order(func(e *limiter.Event) int64 { return int64(e.At) }) {
		e.sorted[i] = *e.added.At(int(from))
	}
	e.added = chunked.Slice[limiter.Event]{}
	return e.sorted
}

// All yields the events, once they are sorted. An event is valid only until the next is yielded.
func (e *Events) All(yield func(*limiter.Event) bool) {
	for i := range e.sorted {
		if !yield(&e.sorted[i]) {
			return
		}
	}
}
