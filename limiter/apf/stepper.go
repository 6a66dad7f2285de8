package apf

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/engine"
)

// assumedUptime is how long the servers have been idle when the traffic starts. A log does not tell
// when a server next lends seats, which it does every 10 s, so this puts that in the middle.
const assumedUptime = 25 * time.Second

// A stepper drives an engine, and counts what becomes of each client's requests.
type stepper struct {
	*replay
	engine    *engine.Engine
	decisions []limiter.Decision

	counts      []counts      // by client
	latest      time.Duration // the time of the last call
	warmedUp    time.Duration // requests that arrived before this are not counted
	hasVerdicts bool
}

// counts sums up the requests of a client, a flow or a level.
type counts struct {
	requests       int64
	verdicts       [engine.TimeOut + 1]int64 // by reason
	observed       int64                     // rejections by the real server
	demanded, held float64                   // in seat-nanoseconds
	waited         float64                   // nanoseconds, by those that were served
	longestWait    time.Duration
}

func (c *counts) rejected() int64 { return c.requests - c.verdicts[engine.Served] }

// mainReason returns the reason for most of the rejections.
func (c *counts) mainReason() engine.Reason {
	main := engine.ConcurrencyLimit
	for reason := main; reason <= engine.TimeOut; reason++ {
		if c.verdicts[reason] > c.verdicts[main] {
			main = reason
		}
	}
	return main
}

func (c *counts) add(more *counts) {
	c.requests += more.requests
	for reason, n := range more.verdicts {
		c.verdicts[reason] += n
	}
	c.observed += more.observed
	c.demanded += more.demanded
	c.held += more.held
	c.waited += more.waited
	c.longestWait = max(c.longestWait, more.longestWait)
}

func newStepper(r *replay, replicas int, origin time.Time) *stepper {
	options := engine.Options{Replicas: replicas, Origin: origin, Uptime: assumedUptime}
	return &stepper{replay: r, engine: engine.New(r.config, r.classes, options), counts: make([]counts, len(r.clients))}
}

func (s *stepper) Arrive(id int32, event *limiter.Event) {
	s.latest = event.At
	s.hasVerdicts = s.hasVerdicts || event.HasVerdict()
	if event.Observed == limiter.Rejected && s.clientOf[event.Sender] != noClient {
		s.counts[s.clientOf[event.Sender]].observed++
	}
	s.engine.Arrive(id, event)
}

func (s *stepper) Next() time.Duration { return s.engine.Next() }

func (s *stepper) Advance(to time.Duration) {
	s.latest = to
	s.engine.Advance(to)
}

func (s *stepper) Decisions() []limiter.Decision {
	made := s.engine.Decisions()
	s.decisions = s.decisions[:0]
	for i := range made {
		d := &made[i]
		limit := int32(limiter.NotRejected)
		if d.Reason != engine.Served {
			limit = d.Level
		}
		s.decisions = append(s.decisions, limiter.Decision{
			At: d.At, RetryAfter: d.RetryAfter, ID: d.ID, Limit: limit, Reason: uint8(d.Reason),
		})
		if d.Level != engine.Bypass && d.At-d.Wait >= s.warmedUp {
			s.counts[s.clientOf[d.Sender]].count(d)
		}
	}
	return s.decisions
}

func (c *counts) count(d *engine.Decision) {
	seatTime := float64(d.Seats) * float64(d.Holds)
	c.requests++
	c.verdicts[d.Reason]++
	c.demanded += seatTime
	if d.Reason == engine.Served {
		c.held += seatTime
		c.waited += float64(d.Wait)
		c.longestWait = max(c.longestWait, d.Wait)
	}
}

func (s *stepper) ClearStats() {
	if s.latest > 0 {
		s.warmedUp = s.latest + 1
	}
	clear(s.counts)
	s.engine.ClearStats()
}

func (s *stepper) Stats() []limiter.Stats {
	s.Decisions() // counts those that the last Advance made
	levels := s.sumUp()
	stats := make([]limiter.Stats, len(levels))
	for i, l := range levels {
		stats[i] = limiter.Stats{Numbers: l.numbers(), Details: l.details()}
	}
	stats[0].Findings = rejections(levels) // kept together, so that the worst level comes first
	return stats
}
