package client

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A loop steps the clients and a limiter through time together. It yields each attempt with
// its decision, in order of arrival, so it holds all that arrived since the oldest undecided one.
type loop struct {
	source     *source
	emitted    request // the source's next event
	hasEmitted bool
	timers     schedule // retries, throttled requests, and workers between requests

	clients   *sim.Clients // nil for plain open-loop traffic
	streams   []stream
	throttles []bucket // by client
	edits     []func([]limiter.Event)
	edited    [1]limiter.Event
	flows     []*Flow // by stream; nil unless they are being counted

	limiter      limiter.Stepper
	faults       *sim.FaultClock // nil if there are none
	faultTarget  limiter.FaultTarget
	start, until time.Duration
	warm         bool

	attempts  fifo[attempt]
	firstID   int32 // of the first of the attempts
	undecided int
}

// A stream is the state of one stream's retries and workers.
type stream struct {
	*sim.ClientStream
	settings *sim.Client // nil if it has no client
	jitter   *rand.Rand
	requests *source // what its workers send
}

// An attempt is one request's arrival at the server, or an event that was dropped instead.
type attempt struct {
	request
	unedited limiter.Event // what a retry starts from, if the traffic has edits
	decision limiter.Decision
	decided  bool
}

// IDs count attempts, and wrap around long after each has been decided.
const idMask = math.MaxInt32

func newLoop(t *sim.Traffic, stepper limiter.Stepper) *loop {
	l := &loop{clients: t.Clients, limiter: stepper, start: t.Start, until: limiter.Forever}
	if t.Clients == nil {
		l.source = newSource(t.Open(), nil)
	} else {
		l.startClients(t.Clients)
	}
	l.hasEmitted = l.source.next(&l.emitted)
	return l
}

func (l *loop) startClients(c *sim.Clients) {
	l.source, l.until = newSource(c.Emitted(), c), c.Until
	l.streams, l.throttles = make([]stream, len(c.Streams)), make([]bucket, len(c.Settings))
	for _, newEdit := range c.Edits {
		l.edits = append(l.edits, newEdit())
	}
	for i := range c.Streams {
		s := &l.streams[i]
		s.ClientStream, s.settings = &c.Streams[i], c.Of(i)
		s.jitter = rand.New(rand.NewPCG(s.Seed[0], s.Seed[1]))
		if s.Workers == nil {
			continue
		}
		s.requests = newSource(s.Workers.Requests(), nil)
		for range s.Workers.Count {
			l.freeWorker(uint16(i), s.Workers.Start)
		}
	}
}

// next returns the next attempt, which is valid until the following call, or nil at the end.
func (l *loop) next() *attempt {
	for l.attempts.size == 0 || !l.attempts.at(0).decided {
		if !l.step() {
			return nil
		}
	}
	first := l.attempts.at(0)
	l.attempts.pop()
	l.firstID = (l.firstID + 1) & idMask
	return first
}

// read is a sim.Reader of the attempts.
func (l *loop) read(buf []limiter.Event) int {
	for i := range buf {
		a := l.next()
		if a == nil {
			return i
		}
		buf[i] = a.Event
	}
	return len(buf)
}

// step does the one thing that comes next, and reports whether there was any.
// At one instant, faults come first, then the limiter's own work, and then arrivals.
func (l *loop) step() bool {
	at := l.timers.next()
	fromSource := l.hasEmitted && !l.timers.precedes(&l.emitted.Event)
	if fromSource {
		at = l.emitted.At
	}
	if at >= l.until {
		at = limiter.Forever
	}
	if l.undecided > 0 && l.advanceLimiter(at) {
		return true
	}
	switch {
	case at == limiter.Forever:
		return false
	case fromSource:
		l.send(&l.emitted)
		l.hasEmitted = l.source.next(&l.emitted)
	default:
		var r request
		l.timers.take(&r)
		if !r.unstarted || l.startRequest(&r) {
			l.send(&r)
		}
	}
	return true
}

// advanceLimiter takes the limiter's next step, if that is due by a time.
func (l *loop) advanceLimiter(by time.Duration) bool {
	due := l.limiter.Next()
	if due == limiter.Forever {
		panic("client: a limiter has requests waiting, and nothing to do")
	}
	if l.faults != nil {
		due = min(due, l.faults.Next())
	}
	if due > by {
		return false
	}
	l.prepareLimiter(due)
	l.limiter.Advance(due)
	l.collect()
	return true
}

// prepareLimiter applies the faults that are due by a time, and ends the warm-up if it is over.
func (l *loop) prepareLimiter(at time.Duration) {
	if !l.warm && at >= l.start {
		l.warm = true
		if l.start > 0 {
			l.limiter.Advance(l.start - 1)
			l.collect()
		}
		l.limiter.ClearStats()
	}
	if l.faults != nil {
		l.faults.ApplyUntil(at, l.faultTarget)
	}
}

// startRequest gives a free worker its stream's next request, and reports whether there was one.
func (l *loop) startRequest(r *request) bool {
	at := r.At
	if !l.streams[r.Stream].requests.next(r) {
		return false
	}
	r.At, r.emitted = at, at
	return true
}

func (l *loop) freeWorker(stream uint16, at time.Duration) {
	if at < l.streams[stream].Workers.Stop {
		l.timers.add(&request{Event: limiter.Event{At: at, Stream: stream}, unstarted: true})
	}
}

// send presents a request to the limiter, unless its client's throttle holds it back first.
func (l *loop) send(r *request) {
	if l.clients != nil && l.holdBack(r) {
		return
	}
	id := (l.firstID + int32(l.attempts.size)) & idMask
	a := l.attempts.push()
	a.request, a.decided = *r, false
	if len(l.edits) > 0 {
		l.edit(a)
	}
	if !a.Reaches() {
		l.settle(a, &limiter.Decision{At: a.At, ID: id, Limit: limiter.NotRejected})
		return
	}
	l.undecided++
	l.prepareLimiter(a.At)
	l.limiter.Arrive(id, &a.Event)
	l.collect()
}

func (l *loop) holdBack(r *request) bool {
	s := &l.streams[r.Stream]
	if s.settings == nil || r.throttled || r.Observed == limiter.Dropped {
		return false
	}
	client, ready := s.ClientOf[r.Sender-s.FirstSender], r.At
	r.At, r.throttled = l.throttles[client].throttle(ready, l.clients.Settings[client]), true
	if r.At == ready {
		return false
	}
	l.timers.add(r)
	return true
}

func (l *loop) edit(a *attempt) {
	a.unedited, l.edited[0] = a.Event, a.Event
	for _, edit := range l.edits {
		edit(l.edited[:])
	}
	a.Event = l.edited[0]
}

func (l *loop) collect() {
	decisions := l.limiter.Decisions()
	l.undecided -= len(decisions)
	for i := range decisions {
		l.settle(l.attempts.at(int((decisions[i].ID-l.firstID)&idMask)), &decisions[i])
	}
}

// settle records a decision, and lets the client react to it.
func (l *loop) settle(a *attempt, d *limiter.Decision) {
	a.decision, a.decided = *d, true
	if l.clients == nil {
		return
	}
	s := &l.streams[a.Stream]
	fate, ended := a.fate, d.At+a.Latency
	if a.Observed != limiter.Dropped {
		a.attempts++
	}
	if d.Limit != limiter.NotRejected {
		fate, ended = Rejected, d.At+RejectionTime
	}
	var delay time.Duration
	retried := false
	if fate == Rejected && s.settings != nil {
		delay, retried = retryDelay(&s.settings.Retry, int(a.attempts), d.RetryAfter, s.jitter)
	}
	if l.flows != nil && l.flows[a.Stream] != nil {
		l.flows[a.Stream].add(a, fate, retried, delay)
	}
	switch {
	case retried:
		again := a.request
		if len(l.edits) > 0 {
			again.Event = a.unedited
		}
		again.At, again.throttled = min(ended+delay, never), false
		l.timers.add(&again)
	case s.Workers != nil:
		l.freeWorker(a.Stream, max(ended, a.At+1))
	}
}
