package engine

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// endOfTime, some 70 years, bounds times and latencies so that their sums cannot overflow.
const endOfTime = limiter.Forever / 4

// A request is in flight from its arrival until it is rejected or gives back its seats.
type request struct {
	level            *level
	queue            *queue // nil in a level with no queues
	arrived          time.Duration
	latency, linger  time.Duration
	virtualArrival   work.Amount
	id, sender       int32
	seats            int32
	previous, behind int32 // its neighbours in the queue; behind also links the free list
	lingering        bool
}

func (e *Engine) newRequest() int32 {
	i := e.free
	if i == 0 {
		e.requests = append(e.requests, request{})
		e.running.positions = append(e.running.positions, 0)
		e.deadlines.positions = append(e.deadlines.positions, 0)
		return int32(len(e.requests) - 1)
	}
	e.free = e.requests[i].behind
	return i
}

func (e *Engine) freeRequest(i int32) {
	e.requests[i].behind = e.free
	e.free = i
}

// start gives a request its seats.
func (e *Engine) start(l *level, i int32) {
	r := &e.requests[i]
	l.executing++
	l.held += int(r.seats)
	l.stats.addHeld(e.now, int(r.seats))
	l.stats.Waits.add(e.now - r.arrived)
	e.running.push(i, e.now+r.latency)
	e.decide(r, Served, 0)
}

// finish ends a request's execution, or the linger after it.
func (e *Engine) finish(i int32) {
	r := &e.requests[i]
	l := r.level
	l.syncVirtualTime(e.now)
	if !r.lingering {
		l.executing--
		if r.queue != nil {
			e.settleCharge(l, r)
		}
	}
	if !r.lingering && r.linger > 0 {
		r.lingering = true
		e.running.push(i, e.now+r.linger)
	} else {
		l.addDemand(e.now, -int(r.seats))
		l.held -= int(r.seats)
		l.stats.addHeld(e.now, -int(r.seats))
		e.freeRequest(i)
	}
	e.dispatchWaiting(l)
}

// timeOut rejects a request that has waited too long. A server does not then look for another to dispatch.
func (e *Engine) timeOut(i int32) {
	r := &e.requests[i]
	l := r.level
	l.syncVirtualTime(e.now)
	e.dequeue(l, i)
	e.rank(l, r.queue)
	if r.queue.idle() {
		l.busyQueues--
	}
	l.addDemand(e.now, -int(r.seats))
	e.reject(l, i, TimeOut)
}

func (e *Engine) reject(l *level, i int32, reason Reason) {
	l.stats.Rejected[reason]++
	seconds := l.retryAfter.reject(int64((e.now + e.subsecond) / time.Second))
	e.decide(&e.requests[i], reason, time.Duration(seconds)*time.Second)
	e.freeRequest(i)
}

func (e *Engine) decide(r *request, reason Reason, retryAfter time.Duration) {
	e.decisions = append(e.decisions, Decision{})
	d := &e.decisions[len(e.decisions)-1]
	d.At, d.Wait, d.RetryAfter, d.Reason = e.now, e.now-r.arrived, retryAfter, reason
	d.Holds = r.latency + r.linger
	d.ID, d.Sender, d.Level, d.Seats = r.id, r.sender, e.senders[r.sender].level, r.seats
}
