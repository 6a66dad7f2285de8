package limiter

import "time"

// A StepperSpec makes a Stepper. A Binding has one in place of Groups if its
// limiter may keep a request waiting before it decides.
type StepperSpec struct {
	// New returns an idle limiter at time 0. The origin is the wall clock at time 0, and may be zero.
	// Each call must give a limiter that shares no state with the others, and that decides as they do.
	New func(replicas int, origin time.Time) Stepper
}

// A Stepper holds the state of all of a binding's limits, and is moved through
// time one step at a time. Times never move back from one call to the next.
type Stepper interface {
	// Arrive advances to event.At and presents a request. The event is valid only during the call.
	// Every request must get exactly one Decision, now or later.
	Arrive(id int32, event *Event)
	// Next returns when the limiter next has something to do. It is not Forever while a request waits.
	Next() time.Duration
	// Advance does all that is due up to and including a time. With Forever, it finishes every request.
	Advance(to time.Duration)
	// Decisions returns those made since the last call. The next Arrive or Advance may overwrite them.
	Decisions() []Decision
	// ClearStats ends a warm-up: Stats then covers only what follows.
	ClearStats()
	// Stats describes each limit. It comes last.
	Stats() []Stats
}

// NotRejected is the Limit of a Decision to serve a request.
const NotRejected = -1

// A Decision serves a request or rejects it. A request that is served ends its Latency after At.
type Decision struct {
	At         time.Duration // the request has waited from its arrival until this time
	RetryAfter time.Duration // what a rejection's Retry-After header says, or 0 if it has none
	ID         int32         // as given to Arrive
	Limit      int32         // the limit that rejected it, as an index into Binding.Limits, or NotRejected
	Reason     uint8         // why, as the kind of limiter numbers its reasons
}

// A FaultTarget is a limiter that restarts and outages can act on. Every Group
// is one. A Stepper that is not one cannot be replayed with faults.
type FaultTarget interface {
	// Enforce switches a limit off or on.
	Enforce(limit int, on bool)
	// Reset loses a limit's counts on one replica.
	Reset(at time.Duration, limit, replica int)
}
