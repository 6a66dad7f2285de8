// Package sim is the engine: traffic and a policy in, a Result out. It never
// reads the wall clock.
package sim

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// The stated limits on traffic. Whatever makes traffic rejects to pass them.
const (
	MaxStreams         = 10_000
	MaxSenders         = 5_000_000
	MaxReplicas        = 64
	MaxDuration        = 3653 * 24 * time.Hour // ten years
	MaxGeneratedEvents = 100_000_000_000
	MaxTraceEvents     = 100_000_000
)

// Traffic is a sequence of events in time order that can be replayed any number of times.
type Traffic struct {
	Name     string
	Senders  *limiter.Senders
	Streams  []string // names, by Event.Stream
	Replicas int      // Event.Replica is below this

	// Times are never negative. Events before Start only warm the buckets, and none comes after End.
	Start, End time.Duration
	Origin     time.Time // the wall clock at time 0, if the traffic was recorded with one

	HasTokens    bool       // some event reports usage
	HasVerdicts  bool       // events carry a real server's verdicts
	RejectedBy   [][]string // the limits that the server named, by Event.RejectedBy; entry 0 names none
	Altered      bool       // events were added or moved since, so a prediction need not agree with those verdicts
	FromGateway  bool       // it is a gateway's log, and so is made of requests
	HasLatencies bool       // the trace has a column for them
	Estimate     bool       // arrival times were inferred, not recorded

	// RejectedByFairness counts the event writes that API Priority and Fairness
	// answered with 429. They never reached admission, so they are not among the events.
	RejectedByFairness int64

	Notes    []string          // how the input was read
	Findings []limiter.Finding // what would skew an answer
	// HowToRecord tells a user how to get attributes that a recording lacks.
	HowToRecord string

	// Clients is nil unless a stream has a client or workers. If it is set, Open
	// gives what they send to a server that admits everything at once.
	Clients *Clients

	// Open starts at the first event. Readers are independent, and safe to use side by side.
	Open func() Reader
	// OpenPeak is set only for a long scenario. It gives made-up events from time 0, with every stream at its
	// highest rate, which show quickly who is likely to be rejected.
	OpenPeak func() Reader
}

// A Reader fills buf with the next events and returns how many it wrote: fewer
// than len(buf) only at the end.
type Reader func(buf []limiter.Event) int

// Stored returns a Traffic.Open for events that are held in memory.
func Stored(events []limiter.Event) func() Reader {
	return func() Reader {
		rest := events
		return func(buf []limiter.Event) int {
			n := copy(buf, rest)
			rest = rest[n:]
			return n
		}
	}
}

// Edited returns a copy of the traffic whose events pass through an edit as
// they are read. Each reader gets an edit of its own from newEdit.
func (t *Traffic) Edited(newEdit func() func(events []limiter.Event)) *Traffic {
	edited := *t
	edited.Clients = t.Clients.edited(newEdit)
	edited.Open = withEdit(t.Open, newEdit)
	if t.OpenPeak != nil {
		edited.OpenPeak = withEdit(t.OpenPeak, newEdit)
	}
	return &edited
}

func withEdit(open func() Reader, newEdit func() func(events []limiter.Event)) func() Reader {
	return func() Reader {
		read, edit := open(), newEdit()
		return func(buf []limiter.Event) int {
			n := read(buf)
			edit(buf[:n])
			return n
		}
	}
}

// Events yields every event from Start on, for work that needs no verdicts.
// The event is valid only until the next is yielded.
func (t *Traffic) Events(yield func(*limiter.Event) bool) {
	read, buf := t.Open(), make([]limiter.Event, 1024)
	for n := read(buf); n > 0; n = read(buf) {
		for i := range buf[:n] {
			if buf[i].At >= t.Start && !yield(&buf[i]) {
				return
			}
		}
	}
}
