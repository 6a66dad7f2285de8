// Package limiter is the small vocabulary that all limiters share: events, the
// senders behind them, and the policies that decide them.
package limiter

import "time"

// NoTokens is the Tokens of a response that reports no usage, which differs from 0.
const NoTokens = -1

// An Event is one write or request. It holds no strings; Senders has those.
type Event struct {
	At         time.Duration // since the traffic's origin
	Latency    time.Duration // from At until the response ends
	Sender     int32
	Tokens     int32
	Stream     uint16
	RejectedBy uint16 // which limits a real server named, as an index that the traffic explains
	Replica    uint8
	Observed   Verdict // what is known before any replay
	Noisy      bool    // meant to be refused
}

// Reaches reports whether a limiter gets to decide the event.
func (e *Event) Reaches() bool { return e.Observed < Exempt }

// HasVerdict reports whether a real server's limiter admitted or rejected the event.
func (e *Event) HasVerdict() bool { return e.Observed == Admitted || e.Observed == Rejected }

// A Verdict is what became of an event.
type Verdict uint8

// The verdicts. Exempt, Failed and Dropped events are counted, but no Group decides them.
// The engine clears Exempt for a limiter that has no exemptions: see Binding.SkipsExempt.
const (
	Unknown Verdict = iota
	Admitted
	Rejected
	Exempt
	Failed
	Dropped // by its client, so it was never sent
)

// String spells the verdict as traces do.
func (v Verdict) String() string {
	return [...]string{"", "admitted", "rejected", "exempt", "failed", "dropped"}[v]
}
