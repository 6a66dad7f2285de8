// Package compare checks predicted verdicts against those that a real server gave.
package compare

import (
	"math/bits"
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
	ofRejectedBy [][]*count // by Event.RejectedBy

	compared, agreed int64
	unnamed          int64   // observed rejections that name no limit
	replayed         int64   // events, in all the jittered replays so far
	stoppedEarly     bool    // there were fewer of those than usual
	latencies        [2]span // of admitted and of rejected requests, in nanoseconds

	// These are about the current batch.
	hasVerdict, observed, scratch, once, twice bitset.Bits

	byRejectedBy []bitset.Bits // the observed rejections, by Event.RejectedBy; nil if there are none
	rejectedBys  []uint16      // those that the batch has
	spare        []bitset.Bits // clear, for byRejectedBy to reuse
}

// A count follows the rejections of one limit, or of all of them.
type count struct {
	name                string
	limits              []int // in the binding; a server does not tell Server from Server#2
	skipped             bool
	observed, predicted history
	alone               int64 // predicted rejections by no other limit

	observedGaps span // from the prediction, in any one window

	// How far jittered replays strayed from the prediction.
	jitterInAll, jitterInWindow span

	inBatch bitset.Bits // the observed rejections that name it
}

// NewCounter returns a counter for traffic that has observed verdicts.
func NewCounter(t *sim.Traffic, binding *limiter.Binding) *Counter {
	none := span{int64(sim.MaxDuration), 0}
	c := &Counter{
		traffic: t, binding: binding, all: &count{}, latencies: [2]span{none, none},
		hasVerdict: bitset.New(sim.BatchSize),
		observed:   bitset.New(sim.BatchSize), scratch: bitset.New(sim.BatchSize),
		once: bitset.New(sim.BatchSize), twice: bitset.New(sim.BatchSize),
	}
	byName := map[string]*count{}
	countOf := func(limit string) *count {
		name, _, _ := strings.Cut(limit, "#")
		if byName[name] == nil {
			byName[name] = &count{name: name, inBatch: bitset.New(sim.BatchSize)}
			c.named = append(c.named, byName[name])
		}
		return byName[name]
	}
	for i, l := range binding.Limits {
		n := countOf(l.Name)
		n.limits = append(n.limits, i)
		c.all.limits = append(c.all.limits, i)
		c.ofLimit = append(c.ofLimit, n)
	}
	for _, skipped := range binding.Skipped {
		countOf(skipped.Name).skipped, c.all.skipped = true, true
	}
	c.ofRejectedBy = make([][]*count, max(1, len(t.RejectedBy)))
	c.byRejectedBy = make([]bitset.Bits, len(c.ofRejectedBy))
	for label, names := range t.RejectedBy {
		for _, name := range names {
			c.ofRejectedBy[label] = append(c.ofRejectedBy[label], countOf(name))
		}
	}
	return c
}

func (c *Counter) counts() []*count { return append([]*count{c.all}, c.named...) }

// ObservedInBatch marks the events of the last batch that the server rejected.
func (c *Counter) ObservedInBatch() bitset.Bits { return c.observed }

// Add takes a batch, with its predicted rejections by limit and in all.
func (c *Counter) Add(events []limiter.Event, byLimit []bitset.Bits, byAny bitset.Bits) {
	c.observe(events, byAny)
	c.all.observed.add(events, c.observed)
	copy(c.scratch, byAny)
	c.scratch.And(c.hasVerdict)
	c.all.predicted.add(events, c.scratch)
	clear(c.once)
	clear(c.twice)
	for _, n := range c.named {
		n.observed.add(events, n.inBatch)
		clear(n.inBatch)
		own := union(c.scratch, byLimit, n.limits)
		for i, word := range own {
			c.twice[i] |= c.once[i] & word
			c.once[i] |= word
		}
		own.And(c.hasVerdict)
		n.predicted.add(events, own)
	}
	for _, n := range c.named {
		own, shared := union(c.scratch, byLimit, n.limits).CountWithin(c.twice)
		n.alone += own - shared
	}
}

func (c *Counter) observe(events []limiter.Event, predicted bitset.Bits) {
	markVerdicts(events, c.hasVerdict, c.observed)
	for i, has := range c.hasVerdict {
		c.compared += int64(bits.OnesCount64(has))
		c.agreed += int64(bits.OnesCount64(has &^ (c.observed[i] ^ predicted[i])))
	}
	for i := range events {
		// Making tokens takes any time at all, so such a request's latency shows no wait.
		if event := &events[i]; event.Latency > 0 && event.Tokens <= 0 && event.HasVerdict() {
			latencies := &c.latencies[bitset.Bit(event.Observed == limiter.Rejected)]
			*latencies = latencies.with(int64(event.Latency))
		}
	}
	c.nameRejections(events)
}

// markVerdicts sets a bit for each event that has an observed verdict, and another if it was rejected.
func markVerdicts(events []limiter.Event, hasVerdict, rejected bitset.Bits) {
	clear(hasVerdict)
	clear(rejected)
	for word := 0; word*64 < len(events); word++ {
		var admittedBits, rejectedBits uint64
		run := events[word*64 : min(len(events), word*64+64)]
		for i := range run {
			admittedBits |= uint64(bitset.Bit(run[i].Observed == limiter.Admitted)) << (i & 63)
			rejectedBits |= uint64(bitset.Bit(run[i].Observed == limiter.Rejected)) << (i & 63)
		}
		hasVerdict[word], rejected[word] = admittedBits|rejectedBits, rejectedBits
	}
}

// nameRejections gives each limit the observed rejections that name it.
func (c *Counter) nameRejections(events []limiter.Event) {
	for i := range c.observed.All {
		label := events[i].RejectedBy
		if c.byRejectedBy[label] == nil {
			c.byRejectedBy[label] = c.spareBits()
			c.rejectedBys = append(c.rejectedBys, label)
		}
		c.byRejectedBy[label].Set(i)
	}
	if unnamed := c.byRejectedBy[0]; unnamed != nil {
		c.unnamed += unnamed.Count(0, len(events))
	}
	for _, label := range c.rejectedBys {
		rejections := c.byRejectedBy[label]
		for _, n := range c.ofRejectedBy[label] {
			n.inBatch.Or(rejections)
		}
		clear(rejections)
		c.byRejectedBy[label], c.spare = nil, append(c.spare, rejections)
	}
	c.rejectedBys = c.rejectedBys[:0]
}

func (c *Counter) spareBits() bitset.Bits {
	if len(c.spare) == 0 {
		return bitset.New(sim.BatchSize)
	}
	last := c.spare[len(c.spare)-1]
	c.spare = c.spare[:len(c.spare)-1]
	return last
}

// union sets into to the events that any of some limits rejected, and returns it.
func union(into bitset.Bits, rejected []bitset.Bits, limits []int) bitset.Bits {
	clear(into)
	for _, limit := range limits {
		into.Or(rejected[limit])
	}
	return into
}
