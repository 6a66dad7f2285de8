package engine

import (
	"time"

	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

// assumedLatency is what a queue is charged for at dispatch, until the request's true latency is known.
const assumedLatency = 3 * time.Millisecond

// A level is one priority level on one server.
//
// Its queues take turns by virtual time, which counts the work that each busy queue would have had done if
// they all shared the seats equally.
type level struct {
	config.Level
	limit     int // its seats for now, after lending and borrowing
	held      int // seats of requests that execute or linger
	wanted    int // those, and the seats of requests that wait
	executing int

	queues      []queue
	backlog     backlog
	busyQueues  int // those with a request that waits or executes
	virtualTime work.Amount
	synced      time.Duration // when virtualTime was last brought up to date
	handOffset  int           // moves on with each arrival, to break ties within a hand
	lastServed  int32         // the number of the queue last dispatched from, to break ties between queues

	demand     demand
	stats      *Stats
	retryAfter retryAfter
}

type queue struct {
	virtualStart work.Amount // of the next request that it dispatches
	waitingWork  work.Amount
	first, last  int32
	waiting      int32
	executing    int32
	number       int32 // among all the level's queues
	position     int32 // in the backlog, or -1
}

func newLevel(c config.Level, queueNumbers []int32, stats *Stats) level {
	l := level{Level: c, stats: stats, queues: make([]queue, len(queueNumbers)), retryAfter: newRetryAfter()}
	for i, number := range queueNumbers {
		l.queues[i] = queue{number: number, position: -1}
	}
	return l
}

func (q *queue) idle() bool { return q.waiting == 0 && q.executing == 0 }

// fits lets a request that is wider than the limit run when nothing else does.
func (l *level) fits(seats int32) bool {
	if int(seats) > l.limit {
		return l.executing == 0
	}
	return l.held+int(seats) <= l.limit
}

// syncVirtualTime must come before each change to the level, as it does in a server: every call rounds.
func (l *level) syncVirtualTime(now time.Duration) {
	if l.busyQueues > 0 {
		l.virtualTime += work.Of(float64(min(l.wanted, l.limit))/float64(l.busyQueues), now-l.synced)
	}
	l.synced = now
}

func (e *Engine) arriveAtQueues(l *level, i int32, s *sender) {
	l.syncVirtualTime(e.now)
	q := l.shortestQueue(e.hands[s.hand:][:l.HandSize])
	// While even one seat is free, a queue may grow past its length limit.
	if l.held >= l.limit && int(q.waiting) >= l.QueueLength {
		e.reject(l, i, QueueFull)
		return
	}
	if q.idle() {
		q.virtualStart = l.virtualTime
		l.busyQueues++
	}
	r := &e.requests[i]
	r.queue, r.virtualArrival = q, l.virtualTime
	l.addDemand(e.now, int(r.seats))
	if len(l.backlog) == 0 && l.held < l.limit && l.fits(r.seats) {
		// The usual case, in which the request would leave its queue as soon as it joined.
		q.catchUp(r)
		e.dispatch(l, i)
		return
	}
	e.enqueue(l, i)
	e.dispatchWaiting(l)
}

// shortestQueue returns the queue of a hand with the least work waiting.
func (l *level) shortestQueue(hand []int32) *queue {
	at := l.handOffset
	l.handOffset++
	if l.handOffset == len(hand) {
		l.handOffset = 0
	}
	best := &l.queues[hand[at]]
	for n := 1; n < len(hand) && best.waitingWork > 0; n++ {
		at++
		if at == len(hand) {
			at = 0
		}
		if q := &l.queues[hand[at]]; q.waitingWork < best.waitingWork {
			best = q
		}
	}
	return best
}

func (e *Engine) enqueue(l *level, i int32) {
	r := &e.requests[i]
	q, s := r.queue, &e.senders[r.sender]
	r.previous, r.behind = q.last, 0
	q.last = i
	q.waiting++
	q.waitingWork += s.charge
	e.deadlines.push(i, e.now+s.waitLimit)
	if r.previous != 0 {
		e.requests[r.previous].behind = i
		return
	}
	q.first = i
	e.rank(l, q)
}

// dequeue takes a request from anywhere in its queue, which must then be ranked again.
func (e *Engine) dequeue(l *level, i int32) {
	r := &e.requests[i]
	q := r.queue
	if r.previous == 0 {
		q.first = r.behind
	} else {
		e.requests[r.previous].behind = r.behind
	}
	if r.behind == 0 {
		q.last = r.previous
	} else {
		e.requests[r.behind].previous = r.previous
	}
	q.waiting--
	q.waitingWork -= e.senders[r.sender].charge
	if q.waiting == 0 {
		l.backlog.remove(q)
	}
}

// rank updates a queue's claim on the next seats, after a change to its first request or its virtual start.
func (e *Engine) rank(l *level, q *queue) {
	if q.waiting > 0 {
		first := &e.requests[q.first]
		q.catchUp(first)
		l.backlog.set(q, q.virtualStart+e.senders[first.sender].charge)
	}
}

// catchUp denies a queue any credit from before its first request arrived.
// Virtual times are compared by their difference, which stays right if they wrap around.
func (q *queue) catchUp(first *request) {
	if q.virtualStart-first.virtualArrival < 0 {
		q.virtualStart = first.virtualArrival
	}
}

// dispatchWaiting starts requests in fair order. If the next one does not fit, all wait.
func (e *Engine) dispatchWaiting(l *level) {
	for len(l.backlog) > 0 && l.held < l.limit {
		q := l.backlog.next(l.lastServed)
		i := q.first
		if !l.fits(e.requests[i].seats) {
			return
		}
		e.dequeue(l, i)
		e.deadlines.remove(i)
		e.dispatch(l, i)
		e.rank(l, q)
	}
}

// dispatch starts a request, and charges its queue for it.
func (e *Engine) dispatch(l *level, i int32) {
	r := &e.requests[i]
	q, s := r.queue, &e.senders[r.sender]
	if int(s.final) > l.limit {
		// The linger is narrowed to the limit, and lasts longer.
		seats := max(s.initial, int32(l.limit))
		l.narrow(e.now, int(r.seats-seats))
		r.seats, r.linger = seats, s.finalCharge.Per(l.limit)
	}
	l.lastServed = q.number
	q.executing++
	q.virtualStart += s.charge
	e.start(l, i)
}

// settleCharge corrects what a request's queue paid for it, now that its latency is known.
func (e *Engine) settleCharge(l *level, r *request) {
	q := r.queue
	q.executing--
	q.virtualStart -= work.Of(float64(e.senders[r.sender].initial), assumedLatency-r.latency)
	e.rank(l, q)
	if q.idle() {
		l.busyQueues--
	}
}
