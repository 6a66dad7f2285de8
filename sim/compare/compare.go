// Package compare holds a real server's verdicts against predicted ones.
package compare

import (
	"strings"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Counter counts observed and predicted rejections through a replay.
// Jitter hands a token to a neighbouring request, so it
// compares counts, never single verdicts.
type Counter struct {
	traffic *sim.Traffic
	binding *limiter.Binding

	all          *count
	named        []*count   // the config's limits, and then those that only the server names
	ofLimit      []*count   // by the binding's limit
	ofRejectedBy [][]*count // by Event.Refusal

	compared, agreed int64
	unnamed          int64   // observed rejections that name no limit
	replayed         int64   // events, in all the jittered replays so far
	latencies        [2]span // of admitted and of rejected requests, in nanoseconds

	observed, scratch, once, twice bitset.Bits // in the current batch
}

// A count follows the rejections of one limit, or of all of them.
type count struct {
	name                string
	limits              []int // in the binding; a server does not tell Server from Server#2
	skipped             bool
	observed, predicted history
	alone               int64 // predicted rejections by no other limit

	// How far jittered replays strayed from the prediction.
	jitterInAll, jitterInWindow span

	inBatch bitset.Bits // the observed rejections that name it
}

// NewCounter returns a counter for traffic that has observed verdicts.
func NewCounter(t *sim.Traffic, binding *limiter.Binding) *Counter {
	none := span{int64(sim.MaxDuration), 0}
	c := &Counter{
		traffic: t, binding: binding, all: &count{}, latencies: [2]span{none, none},
		observed: bitset.New(sim.BatchSize), scratch: bitset.New(sim.BatchSize),
		once: bitset.New(sim.BatchSize), twice: bitset.New(sim.BatchSize),
	}
	byName := map[string]*count{}
	countOf := func(limit string) *count {
		name, _, _ := strings.Cut(limit, "#")
		if byName[name] == nil {
			byName[name] = &count{name: name}
			c.named = append(c.named, byName[name])
		}
		return byName[name]
	}
	for i, l := range binding.Limits {
		n := countOf(l.Name)
		n.limits, c.all.limits, c.ofLimit = append(n.limits, i), append(c.all.limits, i), append(c.ofLimit, n)
	}
	for _, out := range binding.Skipped {
		countOf(out.Name).skipped, c.all.skipped = true, true
	}
	c.ofRejectedBy = make([][]*count, max(1, len(t.RejectedBy)))
	for refusal, names := range t.RejectedBy {
		for _, name := range names {
			c.ofRejectedBy[refusal] = append(c.ofRejectedBy[refusal], countOf(name))
		}
	}
	return c
}

func (c *Counter) counts() []*count { return append([]*count{c.all}, c.named...) }

// ObservedInBatch marks the events of the last batch that the server rejected.
func (c *Counter) ObservedInBatch() bitset.Bits { return c.observed }

// Add takes a batch, with its predicted rejections by limit and in all.
func (c *Counter) Add(events []limiter.Event, refused []bitset.Bits, rejected bitset.Bits) {
	c.observe(events, rejected)
	c.all.observed.add(events, c.observed)
	c.all.predicted.add(events, rejected)
	clear(c.once)
	clear(c.twice)
	for _, n := range c.named {
		n.observed.add(events, n.inBatch)
		clear(n.inBatch)
		own := c.union(refused, n.limits)
		n.predicted.add(events, own)
		for i, word := range own {
			c.twice[i] |= c.once[i] & word
			c.once[i] |= word
		}
	}
	for _, n := range c.named {
		own, shared := c.union(refused, n.limits).CountWithin(c.twice)
		n.alone += own - shared
	}
}

func (c *Counter) observe(events []limiter.Event, predicted bitset.Bits) {
	clear(c.observed)
	for i := range events {
		event := &events[i]
		if !event.HasVerdict() {
			continue
		}
		rejected := event.Observed == limiter.Rejected
		c.compared++
		c.agreed += bitset.Bit(rejected == predicted.Has(i))
		if event.Tokens <= 0 && event.Latency > 0 { // making tokens takes any time at all
			c.latencies[bitset.Bit(rejected)] = c.latencies[bitset.Bit(rejected)].with(int64(event.Latency))
		}
		if !rejected {
			continue
		}
		c.observed.Set(i)
		c.unnamed += bitset.Bit(event.RejectedBy == 0)
		for _, n := range c.ofRejectedBy[event.RejectedBy] {
			if n.inBatch == nil {
				n.inBatch = bitset.New(sim.BatchSize)
			}
			n.inBatch.Set(i)
		}
	}
}

// union returns the events that any of some limits rejected. It is valid until the next call.
func (c *Counter) union(refused []bitset.Bits, limits []int) bitset.Bits {
	clear(c.scratch)
	for _, limit := range limits {
		c.scratch.Or(refused[limit])
	}
	return c.scratch
}
