// Package client models what happens to emitted events on their way to a limiter's verdict.
//
// A recorder only drops and delays, so Apply makes it a step from one Traffic to another. Retries and workers
// react to verdicts, and a limiter.Stepper decides late; one sequential loop steps all of those together.
package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// MaxBacklog is the stated limit on the requests that wait in clients at one time.
const MaxBacklog = 10_000_000

// The ways in which clients can pass a stated limit.
var (
	ErrBacklog = errors.New("the requests waiting in clients pass the limit of 10 million\n" +
		"  fix: raise the client's qps, or lower the stream's rate")
	ErrTooLate = errors.New("the clients would still be sending after the limit of 10 years\n" +
		"  fix: raise the client's qps, or shorten its backoff")
)

// Apply returns what reaches a server that admits everything at once, when the traffic is emitted through
// clients. Events that they drop stay in it, marked limiter.Dropped. It ends when the last client has sent its last.
func Apply(emitted *sim.Traffic, clients sim.Clients) (*sim.Traffic, error) {
	clients.Emitted, clients.Until = emitted.Open, limiter.Forever
	before := *emitted
	before.Clients = &clients
	after := before
	after.Open = func() sim.Reader { return newLoop(&before, &groupStepper{}).read }
	onlyRecorders := !slices.ContainsFunc(clients.Settings, func(c *sim.Client) bool { return !c.Recorder })
	if onlyRecorders && !clients.React() {
		after.Open = func() sim.Reader { return newSource(clients.Emitted(), &clients).readInto }
	}
	var err error
	after.End, err = newLoop(&before, &groupStepper{}).finish(context.Background(), emitted.End)
	return &after, err
}

// An Outcome is what clients did under one config.
type Outcome struct {
	// Attempts is all that they sent, retries included. Replayed under the same config and
	// faults, it gets the very verdicts that the clients reacted to.
	Attempts *sim.Traffic
	Flows    []*Flow // by stream; nil for one with no client and no workers
}

// Follow runs the traffic's clients against a binding's limiter. The traffic must have clients.
func Follow(ctx context.Context, t *sim.Traffic, faults limiter.Faults, binding *limiter.Binding) (Outcome, error) {
	l := loopFor(t, faults, binding)
	l.until = limiter.Forever // to follow the window's events to their ends
	l.flows = make([]*Flow, len(t.Streams))
	for stream := range l.flows {
		if t.Clients.Has(stream) {
			l.flows[stream] = newFlow(t.Start, t.Clients.Until)
		}
	}
	attempts := *t
	attempts.Clients = nil
	if t.Clients.React() {
		attempts.Open = func() sim.Reader { return loopFor(t, faults, binding).read }
	}
	var err error
	attempts.End, err = l.finish(ctx, t.End)
	return Outcome{Attempts: &attempts, Flows: l.flows}, err
}

// finish runs the loop to its end. It returns the given end of the traffic, or a later one that covers every attempt.
func (l *loop) finish(ctx context.Context, end time.Duration) (time.Duration, error) {
	for steps := 0; l.step(); steps++ {
		for l.attempts.size > 0 && l.attempts.at(0).decided {
			if at := l.next().At; at > end {
				end = min(at.Truncate(time.Second)+time.Second, l.clients.Until)
			}
		}
		switch {
		case end > sim.MaxDuration:
			return 0, ErrTooLate
		case len(l.timers.heap)+len(l.source.delayed.heap) > MaxBacklog:
			return 0, ErrBacklog
		case steps%sim.BatchSize == 0 && ctx.Err() != nil:
			return 0, ctx.Err()
		}
	}
	return end, nil
}

// Groups returns the groups that decide the traffic under a binding. For a binding with a Stepper, that is
// one group with no ID, which is good only for a replay of this very traffic with these faults.
func Groups(t *sim.Traffic, faults limiter.Faults, binding *limiter.Binding) ([]limiter.GroupSpec, error) {
	if binding.Stepper == nil {
		return binding.Groups, nil
	}
	if hasFaults(faults) {
		if _, ok := newStepper(t, binding).(limiter.FaultTarget); !ok {
			return nil, fmt.Errorf("ratelab does not model restarts or outages of %s\n"+
				"  fix: remove the scenario's faults", binding.Kind.Name)
		}
	}
	plain := *t
	plain.Clients = nil
	newGroup := func(int) limiter.Group { return &lateGroup{loop: loopFor(&plain, faults, binding)} }
	return []limiter.GroupSpec{{Limits: binding.Limits, New: newGroup}}, nil
}
