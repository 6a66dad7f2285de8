package probe

import (
	"context"
	"sync"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/report"
)

// Options are the flags of a probe.
type Options struct {
	Target connect.Options
	Budget Budget // with 0 requests, the search chooses how many
}

// A Search is the probe of one kind of server, ready to start.
type Search interface {
	// Server is what the probe is for. It has been prepared, but not set up.
	Server() *connect.Server
	// Describe says what Run will do, for a user to approve.
	Describe() []string
	// Budget is the most that Run will spend. With no requests, the server need not be set up.
	Budget() Budget
	// Run searches, and reports what it found even if the session stops early.
	Run(*Session) Result
}

// A Result is what a search found.
type Result interface {
	Output() report.Output
	// Failure gives every reason for which the probe fails, or nil.
	Failure() error
}

// Prepare readies a server for a probe's requests. Sender number n is the one that sends with key n.
func Prepare(ctx context.Context, server *connect.Server, senders *limiter.Senders) error {
	events := make([]limiter.Event, senders.Count)
	for key := range events {
		events[key] = eventOf(key)
	}
	traffic := &sim.Traffic{
		Name: "a probe", Senders: senders, Streams: []string{"probe"}, Replicas: 1, Open: sim.Stored(events),
	}
	schedule, err := live.NewSchedule(ctx, traffic, live.Shard{})
	if err != nil {
		return err
	}
	return server.Prepare(schedule)
}

func eventOf(key int) limiter.Event {
	return limiter.Event{Sender: int32(key), Tokens: limiter.NoTokens}
}

// A Network is a real Server, on the wall clock.
type Network struct {
	target  live.Target
	timeout time.Duration
	start   time.Time
	onSend  func(requests int)
}

// NewNetwork returns a Server that tells onSend the size of each batch.
func NewNetwork(target live.Target, timeout time.Duration, onSend func(requests int)) *Network {
	return &Network{target: target, timeout: timeout, start: time.Now(), onSend: onSend}
}

// Now implements Server.
func (n *Network) Now() time.Duration { return time.Since(n.start) }

// SleepUntil implements Server.
func (n *Network) SleepUntil(ctx context.Context, at time.Duration) {
	select {
	case <-time.After(at - n.Now()):
	case <-ctx.Done():
	}
}

// Send implements Server.
func (n *Network) Send(ctx context.Context, keys []int) []live.Reply {
	n.onSend(len(keys))
	replies := make([]live.Reply, len(keys))
	var inFlight sync.WaitGroup
	for i, key := range keys {
		inFlight.Go(func() {
			event := eventOf(key)
			replies[i] = live.SendOne(ctx, n.target, &event, n.start, n.timeout)
		})
	}
	inFlight.Wait()
	return replies
}
