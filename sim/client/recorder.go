package client

import (
	"iter"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A recorder is client-go's core/v1 event pipeline: a queue, a spam filter, a throttle, and one request at a time.
// It serves its queue in order whatever the server answers, so an event's fate is known as soon as it is emitted.
type recorder struct {
	queue    fifo[time.Duration] // when each waiting event will leave the queue
	idleAt   time.Duration       // when the last request so far will have ended
	filter   spamFilter
	throttle bucket
}

// record either drops an event or moves it to the time at which it is sent.
func (c *recorder) record(r *request, settings *sim.Client, objects []object, id int32) {
	for c.queue.size > 0 && *c.queue.at(0) <= r.At {
		c.queue.pop()
	}
	if c.queue.size == QueueLength {
		r.drop(Overflowed)
		return
	}
	// An event that will be filtered takes up room too, and the filter reads the clock as the event leaves.
	leaves := max(r.At, c.idleAt)
	if leaves > r.At {
		*c.queue.push() = leaves
	}
	if !c.filter.allow(objects, id, leaves) {
		r.drop(Filtered)
		return
	}
	r.At, r.throttled = c.throttle.throttle(leaves, settings), true
	c.idleAt = min(r.At+r.Latency, never)
}

// A source yields emitted events in time order, after the recorders have dropped or delayed theirs.
// A dropped event keeps the time at which it was emitted.
type source struct {
	read    sim.Reader
	buffer  []limiter.Event
	pending []limiter.Event // read, and not yet passed on

	clients   *sim.Clients // nil if there are none
	recorders []*recorder  // by client, each made on first use
	objects   []object
	delayed   schedule
}

func newSource(read sim.Reader, clients *sim.Clients) *source {
	s := &source{read: read, buffer: make([]limiter.Event, 512), clients: clients}
	if clients != nil {
		s.recorders, s.objects = make([]*recorder, len(clients.Settings)), make([]object, clients.Objects+1)
	}
	return s
}

// next writes the next event over r, and reports whether there was one.
func (s *source) next(r *request) bool {
	for {
		if len(s.pending) == 0 && s.read != nil {
			s.pending = s.buffer[:s.read(s.buffer)]
			if len(s.pending) < len(s.buffer) {
				s.read = nil
			}
		}
		if len(s.delayed.heap) > 0 && (len(s.pending) == 0 || s.delayed.precedes(&s.pending[0])) {
			s.delayed.take(r)
			return true
		}
		if len(s.pending) == 0 {
			return false
		}
		r.begin(&s.pending[0])
		s.pending = s.pending[1:]
		if s.clients != nil {
			s.record(r)
		}
		if r.At == r.emitted {
			return true
		}
		s.delayed.add(r)
	}
}

func (s *source) record(r *request) {
	stream := &s.clients.Streams[r.Stream]
	if stream.ObjectOf == nil {
		return
	}
	sender := r.Sender - stream.FirstSender
	client := stream.ClientOf[sender]
	if s.recorders[client] == nil {
		s.recorders[client] = &recorder{}
	}
	s.recorders[client].record(r, s.clients.Settings[client], s.objects, stream.ObjectOf[sender]+1)
}

// Recorded yields each emitted event with what its recorder made of it, in time order.
// Delivered stands for any event that was sent, and its At is when.
func Recorded(clients *sim.Clients) iter.Seq2[*limiter.Event, Fate] {
	return func(yield func(*limiter.Event, Fate) bool) {
		source, r := newSource(clients.Emitted(), clients), new(request)
		for source.next(r) && r.At < clients.Until {
			if !yield(&r.Event, r.fate) {
				return
			}
		}
	}
}

// readInto is a sim.Reader of what the recorders let out, for traffic that has no other clients.
func (s *source) readInto(buf []limiter.Event) int {
	var r request
	for i := range buf {
		if !s.next(&r) {
			return i
		}
		buf[i] = r.Event
	}
	return len(buf)
}
