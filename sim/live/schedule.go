// Package live records what a real server answers to traffic that is sent on an
// open-loop schedule. The packages below it are the kinds of server.
package live

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Shard is one of several processes that share a load. The zero Shard is the whole.
type Shard struct{ Index, Count int }

// Set implements pflag.Value for I/N.
func (s *Shard) Set(text string) error {
	first, second, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(strings.TrimSpace(first))
	count, badCount := strconv.Atoi(strings.TrimSpace(second))
	if badIndex != nil || badCount != nil || index < 0 || index >= count {
		return errors.New("write I/N with I from 0 to N-1, as a Job numbers its pods: 0/2 and 1/2")
	}
	*s = Shard{index, count}
	return nil
}

func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type implements pflag.Value.
func (*Shard) Type() string { return "I/N" }

// Partial reports whether other processes send some of the events.
func (s *Shard) Partial() bool { return s.Count > 1 }

// A Schedule is the events that one process is to send, and when.
type Schedule struct {
	Requests int64
	Exempt   int64         // counted but not sent, since no limiter would see them
	Length   time.Duration // until the last request is due
	Traffic  *sim.Traffic  // all of it, other shards' events included

	shard Shard
	sends []bool // by sender
}

// NewSchedule reads the traffic once, to know the size of the load before it starts.
func NewSchedule(ctx context.Context, t *sim.Traffic, shard Shard) (*Schedule, error) {
	s := &Schedule{Traffic: t, shard: shard, sends: make([]bool, t.Senders.Count)}
	for event := range s.events {
		if event.Reaches() {
			s.Requests++
			s.Length, s.sends[event.Sender] = event.At, true
		} else {
			s.Exempt++
		}
		count := s.Requests + s.Exempt
		if count > sim.MaxTraceEvents {
			return nil, fmt.Errorf("%s has over %s, the most that one load can record\n"+
				"  fix: lower --duration or --scale",
				t.Name, words.Count(sim.MaxTraceEvents, "event"))
		}
		if count%(1<<16) == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	switch {
	case s.Requests > 0:
		return s, nil
	case shard.Partial():
		return nil, fmt.Errorf("%s leaves shard %s nothing to send\n  fix: use fewer shards", t.Name, &shard)
	}
	return nil, fmt.Errorf("%s has no event that a limiter would see, so there is nothing to send", t.Name)
}

// events yields this shard's events, timed from the start of the load. Shards
// take events in turn, so that each carries the same share of every burst.
func (s *Schedule) events(yield func(limiter.Event) bool) {
	turn := -1
	for event := range s.Traffic.Events {
		if event.Observed == limiter.Failed { // it failed in an earlier load, so a replay leaves it out too
			continue
		}
		if event.Observed == limiter.Dropped { // its client never sent it
			continue
		}
		turn++
		if turn >= s.shard.Count {
			turn = 0
		}
		due := *event
		due.At -= s.Traffic.Start
		if turn == s.shard.Index && !yield(due) {
			return
		}
	}
}

// Senders yields those that send at least one request.
func (s *Schedule) Senders(yield func(int32) bool) {
	for sender, sends := range s.sends {
		if sends && !yield(int32(sender)) {
			return
		}
	}
}
