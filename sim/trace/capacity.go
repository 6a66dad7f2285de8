package trace

import (
	"cmp"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// The limits on events are set so that a run fits in 4 GB, with up to freeSenders.
// Each further sender takes as much memory as eventsPerSender of a table's events.
const (
	freeSenders     = 1_000_000
	eventsPerSender = 12
)

// A capacity counts a trace's events against its limit.
type capacity struct {
	events int64
	used   int64 // the same, counted as a table's events, which take the least memory
}

func (c *capacity) add(events int64, format *record.Format) {
	c.events += events
	c.used += events * (sim.MaxTraceEvents / cmp.Or(format.MaxEvents, sim.MaxTraceEvents))
}

// check refuses a trace that is too large for its number of senders.
func (c *capacity) check(senders int) *record.Error {
	const fewerSenders = "replay fewer files at a time, or limits that read fewer attributes"
	switch {
	case senders > sim.MaxSenders:
		return record.PastLimit(sim.MaxSenders, "sender").WithFix(fewerSenders)
	case c.used > sim.MaxTraceEvents:
		return record.PastLimit(c.events*sim.MaxTraceEvents/c.used, "event").WithFix("replay fewer files at a time")
	case c.used+int64(senders-freeSenders)*eventsPerSender > sim.MaxTraceEvents:
		return record.Errorf("past-limit",
			"the trace has over %s events from over %s senders, which together pass the limit",
			humanize.Comma(c.events-1), humanize.Comma(int64(senders-1))).WithFix(fewerSenders)
	}
	return nil
}
