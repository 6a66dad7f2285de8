// Package probetest simulates servers in virtual time, for the tests of searches.
package probetest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim/live"
)

// Timing describes the network and the machines.
type Timing struct {
	Name   string
	OneWay time.Duration // the least time that a request, or a response, is under way
	Jitter time.Duration // the mean of a random delay on top of that
	Work   time.Duration // how much longer each request in a batch waits than the one before
	Stall  time.Duration // the longest that one request, response or timer in twenty is held up
}

// The timings that every search is tried under.
var (
	Loopback = Timing{
		Name: "loopback", OneWay: 300 * time.Microsecond, Jitter: 200 * time.Microsecond, Work: 500 * time.Microsecond,
	}
	Distant = Timing{
		Name: "distant", OneWay: 15 * time.Millisecond, Jitter: time.Millisecond, Work: 100 * time.Microsecond,
	}
	Poor = Timing{
		Name: "poor", OneWay: time.Millisecond, Jitter: 5 * time.Millisecond, Work: 2 * time.Millisecond,
		Stall: 200 * time.Millisecond,
	}
)

// A Limiter decides a request, and may hold its response back for a while. Its calls come in order of time.
type Limiter func(at time.Duration, key int) (reply live.Reply, delay time.Duration)

// A Server is a probe.Server around a Limiter.
type Server struct {
	Requests int

	decide Limiter
	timing Timing
	random *rand.Rand
	now    time.Duration
}

// New returns a server whose every delay follows from the seed.
func New(decide Limiter, timing Timing, seed uint64) *Server {
	return &Server{decide: decide, timing: timing, random: rand.New(rand.NewPCG(seed, 1))}
}

func (s *Server) noise() time.Duration {
	noise := s.random.ExpFloat64() * float64(s.timing.Jitter)
	if s.random.IntN(20) == 0 {
		noise += s.random.Float64() * float64(s.timing.Stall)
	}
	return time.Duration(noise)
}

// Now implements probe.Server.
func (s *Server) Now() time.Duration { return s.now }

// SleepUntil implements probe.Server.
func (s *Server) SleepUntil(_ context.Context, at time.Duration) { s.now = max(s.now, at) + s.noise() }

// Send implements probe.Server.
func (s *Server) Send(_ context.Context, keys []int) []live.Reply {
	s.Requests += len(keys)
	sent, arrivals, order := s.now, make([]time.Duration, len(keys)), s.random.Perm(len(keys))
	for turn, i := range order {
		arrivals[i] = sent + s.timing.OneWay + time.Duration(turn)*s.timing.Work + s.noise()
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(arrivals[a], arrivals[b]) })
	replies := make([]live.Reply, len(keys))
	for _, i := range order {
		reply, delay := s.decide(arrivals[i], keys[i])
		reply.Sent, reply.Answered = sent, arrivals[i]+delay+s.timing.OneWay+s.noise()
		replies[i], s.now = reply, max(s.now, reply.Answered)
	}
	s.now += time.Microsecond // nothing is sent at the very instant of a reply
	return replies
}
