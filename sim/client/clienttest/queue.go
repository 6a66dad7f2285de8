// Package clienttest has a toy limiter that decides late, for tests of what must work with any such limiter.
package clienttest

import (
	"fmt"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// A Queue is a limiter.Policy that serves one request at a time, and lets some more wait their turn.
type Queue struct {
	Room       int64         // for waiting requests; With changes it as "queue.room"
	RetryAfter time.Duration // sent with each rejection
}

var kind = &limiter.Kind{Name: "Queue", Noun: "request", CanRead: func(string) bool { return false }}

// Kind implements limiter.Policy.
func (Queue) Kind() *limiter.Kind { return kind }

// Summary implements limiter.Policy.
func (Queue) Summary() []string { return nil }

// Reads implements limiter.Policy.
func (Queue) Reads(string) bool { return false }

// Attributes implements limiter.Policy.
func (Queue) Attributes() []string { return nil }

// Settings implements limiter.Policy.
func (q Queue) Settings() []limiter.Setting {
	return []limiter.Setting{{Name: "queue", Terms: fmt.Sprint("room for ", q.Room), Variables: []string{"queue.room"}}}
}

// With implements limiter.Policy.
func (q Queue) With(_ string, room int64) (limiter.Policy, error) {
	q.Room = room
	return q, nil
}

// Bind implements limiter.Policy.
func (q Queue) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	return &limiter.Binding{
		Kind:    kind,
		Limits:  []limiter.Limit{{Setting: q.Settings()[0], Keys: limiter.OneKey(senders.Count)}},
		Stepper: &limiter.StepperSpec{New: func(int, time.Time) limiter.Stepper { return &stepper{Queue: q} }},
	}, nil
}

type stepper struct {
	Queue
	idleAt   time.Duration
	waiting  []limiter.Decision // in order, each with the time at which it will be made
	made     []limiter.Decision
	arrivals int64
}

func (s *stepper) Arrive(id int32, event *limiter.Event) {
	s.Advance(event.At)
	s.arrivals++
	turn := limiter.Decision{At: max(event.At, s.idleAt), ID: id, Limit: limiter.NotRejected}
	switch {
	case turn.At == event.At:
		s.made = append(s.made, turn)
	case int64(len(s.waiting)) < s.Room:
		s.waiting = append(s.waiting, turn)
	default:
		s.made = append(s.made, limiter.Decision{At: event.At, ID: id, RetryAfter: s.RetryAfter})
		return
	}
	s.idleAt = turn.At + event.Latency
}

func (s *stepper) Next() time.Duration {
	if len(s.waiting) == 0 {
		return limiter.Forever
	}
	return s.waiting[0].At
}

func (s *stepper) Advance(to time.Duration) {
	for len(s.waiting) > 0 && s.waiting[0].At <= to {
		s.made, s.waiting = append(s.made, s.waiting[0]), s.waiting[1:]
	}
}

func (s *stepper) Decisions() []limiter.Decision {
	made := s.made
	s.made = made[:0]
	return made
}

func (s *stepper) ClearStats() { s.arrivals = 0 }

func (s *stepper) Stats() []limiter.Stats {
	return []limiter.Stats{{Numbers: []limiter.Number{{Key: "arrivals", Value: s.arrivals}}}}
}
