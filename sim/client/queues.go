package client

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A fifo is a queue in a ring buffer that grows as needed. The zero value is empty.
type fifo[T any] struct {
	items       []T // the length is a power of two
	first, size int
}

// at returns the item that is i places from the front. It is valid until the next push.
func (q *fifo[T]) at(i int) *T { return &q.items[(q.first+i)&(len(q.items)-1)] }

// push adds an item at the back, and returns it for the caller to overwrite.
func (q *fifo[T]) push() *T {
	if q.size == len(q.items) {
		grown := make([]T, max(1, 2*q.size))
		n := copy(grown, q.items[q.first:])
		copy(grown[n:], q.items[:q.first])
		q.items, q.first = grown, 0
	}
	q.size++
	return q.at(q.size - 1)
}

func (q *fifo[T]) pop() { q.first, q.size = (q.first+1)&(len(q.items)-1), q.size-1 }

// A schedule holds requests until their event's time. At one instant, they
// leave by stream, and then in the order that they were added.
//
// It is a binary heap of its own because container/heap allocates for each item. BenchmarkSchedule
// compares the two.
type schedule struct {
	heap     []timer
	requests []request
	free     []int32 // unused indexes into requests
	added    uint64
}

type timer struct {
	at      time.Duration
	order   uint64 // the stream, above the count of earlier additions
	request int32
}

const streamShift = 48

func (a *timer) before(b *timer) bool { return a.at < b.at || a.at == b.at && a.order < b.order }

func (s *schedule) next() time.Duration {
	if len(s.heap) == 0 {
		return limiter.Forever
	}
	return s.heap[0].at
}

// precedes reports whether the first request comes no later than an event.
func (s *schedule) precedes(event *limiter.Event) bool {
	at := s.next()
	return at < event.At || at == event.At && uint16(s.heap[0].order>>streamShift) <= event.Stream
}

func (s *schedule) add(r *request) {
	added := timer{at: r.At, order: uint64(r.Stream)<<streamShift | s.added, request: int32(len(s.requests))}
	s.added++
	if last := len(s.free) - 1; last >= 0 {
		added.request, s.free = s.free[last], s.free[:last]
		s.requests[added.request] = *r
	} else {
		s.requests = append(s.requests, *r)
	}
	i := len(s.heap)
	s.heap = append(s.heap, added)
	for i > 0 && added.before(&s.heap[(i-1)/2]) {
		s.heap[i] = s.heap[(i-1)/2]
		i = (i - 1) / 2
	}
	s.heap[i] = added
}

// take moves the first request into r.
func (s *schedule) take(r *request) {
	*r = s.requests[s.heap[0].request]
	s.free = append(s.free, s.heap[0].request)
	size := len(s.heap) - 1
	last, i := s.heap[size], 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && s.heap[child+1].before(&s.heap[child]) {
			child++
		}
		if !s.heap[child].before(&last) {
			break
		}
		s.heap[i], i = s.heap[child], child
	}
	s.heap[i] = last
	s.heap = s.heap[:size]
}
