package sim

import "github.com/ratelab/ratelab/limiter"

// BatchSize is the most events that a Batch holds.
const BatchSize = 8192

// A Batch is a run of events with their verdicts. It is reused once every sink has returned.
type Batch struct {
	Events  []limiter.Event
	Refused []limiter.Bitset // by limit, across all the groups in order

	warmup bool // it precedes Traffic.Start, so no sink sees it
	cuts   []cut
}

// A Sink takes each decided batch, in order.
type Sink func(*Batch) error
