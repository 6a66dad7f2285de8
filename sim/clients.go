package sim

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Client is the library through which a program sends its events or requests.
type Client struct {
	Preset   string // the name that its settings started from, if any
	Recorder bool   // it is client-go's core/v1 event recorder, which never retries a rejection

	QPS   float64 // of its own throttle; 0 means that it has none
	Burst int
	// QPSSetting is what an operator sets to change the QPS, if the program is one of Kubernetes' own.
	QPSSetting string

	Retry RetryPolicy
}

// A RetryPolicy says whether a rejected request is sent again, and when.
type RetryPolicy struct {
	Retries             int           // after the first attempt
	Backoff, MaxBackoff time.Duration // the wait doubles from the one up to the other
	Jitter              float64       // each wait is shortened at random by up to this fraction
	RetryAfter          bool          // a Retry-After header replaces the backoff
	NeedsRetryAfter     bool          // a rejection with no such header is final
}

// Clients describes what stands between the programs of some traffic and the limiter. Package client runs it.
type Clients struct {
	Emitted  func() Reader  // what the programs emit, workers aside
	Streams  []ClientStream // by Event.Stream
	Settings []*Client      // for each distinct client
	Objects  int            // how many distinct spam filter keys the recorders have, in all

	// Edits apply to each attempt as it reaches the server, and attempts from Until on are left out.
	Edits []func() func(events []limiter.Event)
	Until time.Duration
}

// A ClientStream says how one stream is sent. It is zero for a stream with no client and no workers.
type ClientStream struct {
	FirstSender int32
	ClientOf    []int32 // by sender, from FirstSender: an index into Clients.Settings; nil with no client
	ObjectOf    []int32 // likewise, for a recorder: the key in its spam filter
	Workers     *Workers
	Seed        [2]uint64 // of its jitter
}

// Workers are a closed loop: each sends its next request when its last has ended.
type Workers struct {
	Count       int
	Start, Stop time.Duration
	Requests    func() Reader // what they send, in order and with no times
}

// Of returns the settings of a stream's client, or nil if it has none.
func (c *Clients) Of(stream int) *Client {
	if c == nil || c.Streams[stream].ClientOf == nil {
		return nil
	}
	return c.Settings[c.Streams[stream].ClientOf[0]]
}

// Has reports whether a stream has a client or workers.
func (c *Clients) Has(stream int) bool {
	return c != nil && (c.Of(stream) != nil || c.Streams[stream].Workers != nil)
}

// StreamReacts reports whether what a stream sends depends on the limiter's verdicts.
func (c *Clients) StreamReacts(stream int) bool {
	if !c.Has(stream) {
		return false
	}
	return c.Streams[stream].Workers != nil || c.Of(stream).Retry.Retries > 0
}

// React reports whether any stream reacts to verdicts, so that each config gets events of its own.
func (c *Clients) React() bool {
	for stream := 0; c != nil && stream < len(c.Streams); stream++ {
		if c.StreamReacts(stream) {
			return true
		}
	}
	return false
}

// EndingAt returns a copy that leaves out the attempts from a time on.
func (c *Clients) EndingAt(end time.Duration) *Clients {
	if c == nil {
		return nil
	}
	cut := *c
	cut.Until = min(c.Until, end)
	return &cut
}

func (c *Clients) edited(newEdit func() func([]limiter.Event)) *Clients {
	if c == nil {
		return nil
	}
	edited := *c
	edited.Edits = append(slices.Clone(c.Edits), newEdit)
	return &edited
}
