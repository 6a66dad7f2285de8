package client

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Fate is what finally became of an event or request that a program emitted.
type Fate uint8

// The fates.
const (
	Delivered  Fate = iota // the server stored or served it
	Overflowed             // a recorder's queue was full
	Filtered               // a recorder's spam filter dropped it
	Rejected               // the server rejected its last attempt

	fates = iota
)

// A request is an emitted event on its way to the server. Its At is the time of its next step.
type request struct {
	limiter.Event
	emitted   time.Duration
	attempts  int32 // those that have reached the server
	fate      Fate  // set once a recorder has dropped it
	throttled bool  // its next attempt has passed the client's throttle
	unstarted bool  // it stands for a worker that takes its next request at At
}

// begin makes r the request for an event that has just been emitted.
func (r *request) begin(event *limiter.Event) {
	r.Event, r.emitted = *event, event.At
	r.attempts, r.fate, r.throttled, r.unstarted = 0, Delivered, false, false
}

func (r *request) drop(fate Fate) { r.fate, r.Observed = fate, limiter.Dropped }
