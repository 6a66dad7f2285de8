package sim

import (
	"sort"
	"sync"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// BatchSize is the most events that a Batch holds.
const BatchSize = 8192

// A Batch is a run of events with their verdicts. It is reused once every sink has returned.
type Batch struct {
	Events   []limiter.Event
	Rejected []bitset.Bits // by limit, across all the groups in order; bits past the events are clear

	// Decisions has an entry for each limit too. The one for the first limit of
	// a LateGroup holds a decision for each event, and all others are nil.
	Decisions [][]limiter.Decision

	Warmup bool // it precedes Traffic.Start
}

// spareEvents lets one replay reuse another's memory. For short traffic, fresh memory costs more than the replay.
var spareEvents = sync.Pool{New: func() any { return new([BatchSize]limiter.Event) }}

// NewBatch returns a batch with room for the verdicts of some limits.
func NewBatch(limits int) *Batch {
	b := &Batch{Events: spareEvents.Get().(*[BatchSize]limiter.Event)[:], Rejected: make([]bitset.Bits, limits)}
	b.Decisions = make([][]limiter.Decision, limits)
	for i := range b.Rejected {
		b.Rejected[i] = bitset.New(BatchSize)
	}
	return b
}

// Release gives the memory of a batch from NewBatch to later ones. Nothing may use its events after that.
func (b *Batch) Release() { spareEvents.Put((*[BatchSize]limiter.Event)(b.Events[:BatchSize])) }

// A LateGroup is a limiter.Group that may keep requests waiting before it decides them.
type LateGroup interface {
	// Decisions returns one for each event of the batch that it has just decided.
	Decisions() []limiter.Decision
}

// A Sink takes each decided batch, in order.
type Sink func(*Batch) error

// FirstAt returns the index of the first event, from first on, that is not before a time.
func FirstAt(events []limiter.Event, first int, at time.Duration) int {
	// Gallop, because in sparse traffic the answer is only a step away.
	step := 1
	for first+step < len(events) && events[first+step].At < at {
		first += step
		step *= 2
	}
	return first + sort.Search(min(step, len(events)-first), func(i int) bool { return events[first+i].At >= at })
}
