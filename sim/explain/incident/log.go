// Package incident finds the incidents behind a real server's rejections, whatever its kind of limiter.
package incident

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Log is the part of a trace that has a real server's verdicts.
type Log struct {
	Traffic *sim.Traffic
	Events  []limiter.Event // in time order, with those before Traffic.Start

	hasLatencies bool
	resolution   time.Duration   // what times seem to have been rounded to, or 0
	completeFrom []time.Duration // by replica: no verdict after this time can have been cut off the log's start
	lastEnd      time.Duration
}

// NewLog reads the traffic once.
func NewLog(t *sim.Traffic) *Log {
	l := &Log{Traffic: t, completeFrom: slices.Repeat([]time.Duration{limiter.Forever}, t.Replicas)}
	whole := *t
	whole.Start = 0
	count := 0
	for event := range whole.Events {
		if event.HasVerdict() {
			count++
		}
	}
	l.Events = make([]limiter.Event, 0, count)
	for event := range whole.Events {
		if !event.HasVerdict() {
			continue
		}
		l.Events = append(l.Events, *event)
		// A line is written when its request ends, so those that a cut removed ended before all the others.
		end := event.At + event.Latency
		l.completeFrom[event.Replica] = min(l.completeFrom[event.Replica], end)
		l.lastEnd = max(l.lastEnd, end)
		l.hasLatencies = l.hasLatencies || event.Latency > 0
	}
	l.resolution = resolutionOf(l.Events)
	return l
}

func resolutionOf(events []limiter.Event) time.Duration {
	for _, step := range []time.Duration{time.Second, time.Millisecond} {
		if !slices.ContainsFunc(events, func(e limiter.Event) bool { return (e.At-events[0].At)%step != 0 }) {
			return step
		}
	}
	return 0
}

// Counts reports whether an event is in the period that was asked about.
func (l *Log) Counts(event *limiter.Event) bool { return event.At >= l.Traffic.Start }

// Named returns, for each value of Event.RejectedBy, whether it names a limit.
// The empty name stands for the rejections that name none.
func (l *Log) Named(name string) []bool {
	named := make([]bool, max(1, len(l.Traffic.RejectedBy)))
	named[0] = name == ""
	for i, names := range l.Traffic.RejectedBy {
		named[i] = named[i] || slices.Contains(names, name)
	}
	return named
}

// LimitNames lists the names that rejections give, in the order that they first do. It may hold the empty name.
func (l *Log) LimitNames() (names []string) {
	seen := make([]bool, max(1, len(l.Traffic.RejectedBy)))
	for i := range l.Events {
		event := &l.Events[i]
		if event.Observed != limiter.Rejected || !l.Counts(event) || seen[event.RejectedBy] {
			continue
		}
		seen[event.RejectedBy] = true
		given := []string{""}
		if event.RejectedBy > 0 {
			given = l.Traffic.RejectedBy[event.RejectedBy]
		}
		for _, name := range given {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
