// Package engine decides requests as API Priority and Fairness does, on a virtual clock: it queues them fairly,
// rejects what cannot wait, and lends seats between priority levels.
//
// A driver calls Arrive for each request in order of time, and Advance to let time pass. After either,
// Decisions has the requests that were dispatched or rejected. At one instant, requests finish first, then
// waits run out, then seats are lent, and then requests arrive.
package engine

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// Bypass is the schema and the level of a request that is never classified, such as one for a pod's log.
const Bypass = -1

// A Class is what the requests of one sender have in common.
type Class struct {
	Schema, Level int    // indexes into the config's lists, or Bypass
	Flow          uint64 // the hash that picks its queues
	Work          work.Estimate
	WaitLimit     time.Duration
}

// A Reason says why a request was rejected.
type Reason uint8

// The reasons. Served is the lack of one.
const (
	Served           Reason = iota
	ConcurrencyLimit        // a level with no queues had no room
	QueueFull
	TimeOut
)

// String spells the reason as the server's metrics do.
func (r Reason) String() string {
	return [...]string{"served", "concurrency-limit", "queue-full", "time-out"}[r]
}

// A Decision is the dispatch or the rejection of a request.
type Decision struct {
	At         time.Duration
	Wait       time.Duration // from its arrival until At
	RetryAfter time.Duration // 0 if it was served
	Holds      time.Duration // how long it holds its seats, or would have
	ID         int32         // as given to Arrive
	Sender     int32
	Level      int32 // an index into the config's levels, or Bypass
	Seats      int32 // those that it holds, or would have held
	Reason     Reason
}

// Options describes the servers. All have the same config, and share nothing else.
type Options struct {
	Replicas int           // 0 is 1; every Event.Replica must be less
	Uptime   time.Duration // how long they had been idle at time 0, which sets when they lend seats
	Origin   time.Time     // their clock at time 0; Retry-After counts rejections by its whole seconds
}

// An Engine is a set of API servers. It is not safe for concurrent use.
type Engine struct {
	now       time.Duration
	subsecond time.Duration // how far into a second of the servers' clock time 0 lies
	senders   []sender
	hands     []int32   // the hands of all flows, end to end, as indexes into level.queues
	servers   [][]level // by replica, and then as in the config

	requests  []request // those in flight, and a free list; index 0 stands for none
	free      int32
	running   timers // when requests finish, or stop lingering
	deadlines timers // when waiting requests time out
	decisions []Decision

	lender     lender
	nextLend   time.Duration
	stats      []Stats
	step       time.Duration // of the timelines
	nextSample time.Duration
	nextChore  time.Duration // the earlier of nextLend and nextSample
}

// New returns idle servers at time 0. The classes are by Event.Sender, and must come from the same config.
func New(c *config.Config, classes []Class, options Options) *Engine {
	e := &Engine{
		subsecond: time.Duration(options.Origin.Nanosecond()),
		servers:   make([][]level, max(1, options.Replicas)),
		requests:  make([]request, 1),
		running:   timers{positions: []int32{0}},
		deadlines: timers{positions: []int32{0}},
		nextLend:  lendPeriod - max(0, options.Uptime)%lendPeriod,
		stats:     make([]Stats, len(c.Levels)),
		step:      firstStep, nextSample: firstStep,
	}
	e.nextChore = min(e.nextLend, e.nextSample)
	dealt := e.dealHands(c, classes)
	for replica := range e.servers {
		levels := make([]level, len(c.Levels))
		for i := range levels {
			e.stats[i].Level = c.Levels[i]
			levels[i] = newLevel(c.Levels[i], dealt[i], &e.stats[i])
		}
		e.servers[replica] = levels
		e.lend(levels)
		for i := range levels {
			levels[i].demand.changed = e.nextLend - lendPeriod // the first period began before time 0
		}
	}
	return e
}

// Arrive advances to event.At and presents a request, which executes for event.Latency once it is dispatched.
// An event from the past arrives now.
func (e *Engine) Arrive(id int32, event *limiter.Event) {
	e.Advance(min(event.At, endOfTime))
	s := &e.senders[event.Sender]
	if s.level == Bypass {
		e.decisions = append(e.decisions, Decision{At: e.now, ID: id, Sender: event.Sender, Level: Bypass})
		return
	}
	l := &e.servers[event.Replica][s.level]
	i := e.newRequest()
	r := &e.requests[i]
	r.id, r.sender, r.level, r.seats, r.linger = id, event.Sender, l, s.seats, s.linger
	r.arrived, r.latency = e.now, min(max(0, event.Latency), endOfTime)
	r.queue, r.lingering = nil, false
	l.stats.Requests++
	l.stats.demanded += float64(r.seats) * float64(r.latency+r.linger)

	switch {
	case l.Queues > 0:
		e.arriveAtQueues(l, i, s)
	case l.Exempt || l.fits(r.seats):
		l.addDemand(e.now, int(r.seats))
		e.start(l, i)
	default:
		e.reject(l, i, ConcurrencyLimit)
	}
}

// Next returns when the engine next has something to do, or limiter.Forever if no request is in flight.
func (e *Engine) Next() time.Duration {
	if len(e.deadlines.heap) == 0 {
		return e.running.next()
	}
	return min(e.running.next(), e.deadlines.next(), e.nextLend)
}

// Advance does all that is due up to and including the time. With limiter.Forever, it stops when the last
// request has given back its seats.
func (e *Engine) Advance(to time.Duration) {
	for {
		finish, deadline := e.running.next(), e.deadlines.next()
		due := min(finish, deadline)
		if due == limiter.Forever && to == limiter.Forever {
			return
		}
		if min(due, e.nextChore) > to {
			e.now = max(e.now, to)
			return
		}
		switch {
		case due > e.nextChore:
			e.doChore(to)
		case due == finish:
			e.now = due
			e.finish(e.running.pop())
		default:
			e.now = due
			e.timeOut(e.deadlines.pop())
		}
	}
}

// Decisions returns the decisions made since the last call, in order. The next Arrive or Advance overwrites them.
func (e *Engine) Decisions() []Decision {
	made := e.decisions
	e.decisions = made[:0]
	return made
}

// doChore takes the next sample of the timelines, or lends seats.
func (e *Engine) doChore(to time.Duration) {
	e.now = e.nextChore
	if e.now == e.nextSample {
		e.sample()
	} else {
		settled := len(e.deadlines.heap) == 0
		for _, levels := range e.servers {
			settled = e.lend(levels) && settled
		}
		e.nextLend += lendPeriod
		if until := min(to, e.running.next()-1); settled && until > e.nextLend {
			// Until a request arrives or finishes, each further round would give the same result.
			e.nextLend += (until - e.nextLend) / lendPeriod * lendPeriod
		}
	}
	e.nextChore = min(e.nextLend, e.nextSample)
}
