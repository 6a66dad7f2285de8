package sim

import (
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// A comparison is the part of a tally that holds observed verdicts against
// predicted ones. Jitter hands a token to a neighbouring request, so it
// compares counts, never single verdicts.
type comparison struct {
	traffic *Traffic
	binding *limiter.Binding
	line    *Timeline

	all       *count
	named     []*count   // the config's limits, and then those that only the server names
	ofLimit   []*count   // by the binding's limit
	ofRefusal [][]*count // by Event.Refusal

	compared, agreed int64
	unnamed          int64   // observed rejections that name no limit
	replayed         int64   // events, in all the jittered replays so far
	latencies        [2]span // of admitted and of rejected requests, in nanoseconds

	observed, scratch, once, twice limiter.Bitset // in the current batch
}

// A count follows the rejections of one limit, or of all of them.
type count struct {
	name                string
	limits              []int // in the binding; a server does not tell Server from Server#2
	leftOut             bool
	observed, predicted history
	alone               int64 // predicted rejections by no other limit

	// How far jittered replays strayed from the prediction.
	jitterInAll, jitterInWindow span

	inBatch limiter.Bitset // the observed rejections that name it
}

func newComparison(t *Traffic, binding *limiter.Binding, line *Timeline) *comparison {
	line.Recorded = line.newSeries()
	none := span{int64(MaxDuration), 0}
	c := &comparison{
		traffic: t, binding: binding, line: line, all: &count{}, latencies: [2]span{none, none},
		observed: limiter.NewBitset(BatchSize), scratch: limiter.NewBitset(BatchSize),
		once: limiter.NewBitset(BatchSize), twice: limiter.NewBitset(BatchSize),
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
	for _, out := range binding.LeftOut {
		countOf(out.Name).leftOut, c.all.leftOut = true, true
	}
	c.ofRefusal = make([][]*count, max(1, len(t.Refusals)))
	for refusal, names := range t.Refusals {
		for _, name := range names {
			c.ofRefusal[refusal] = append(c.ofRefusal[refusal], countOf(name))
		}
	}
	return c
}

func (c *comparison) counts() []*count { return append([]*count{c.all}, c.named...) }

// add takes a batch, with its predicted rejections by limit and in all.
func (c *comparison) add(events []limiter.Event, refused []limiter.Bitset, rejected limiter.Bitset) {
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

func (c *comparison) observe(events []limiter.Event, predicted limiter.Bitset) {
	clear(c.observed)
	for i := range events {
		event := &events[i]
		if !event.Observed() {
			continue
		}
		rejected := event.Recorded == limiter.Rejected
		c.compared++
		c.agreed += bit(rejected == predicted.Has(i))
		if event.Tokens <= 0 && event.Latency > 0 { // making tokens takes any time at all
			c.latencies[bit(rejected)] = c.latencies[bit(rejected)].with(int64(event.Latency))
		}
		if !rejected {
			continue
		}
		c.observed.Set(i)
		c.unnamed += bit(event.Refusal == 0)
		for _, n := range c.ofRefusal[event.Refusal] {
			if n.inBatch == nil {
				n.inBatch = limiter.NewBitset(BatchSize)
			}
			n.inBatch.Set(i)
		}
	}
}

// union returns the events that any of some limits rejected. It is valid until the next call.
func (c *comparison) union(refused []limiter.Bitset, limits []int) limiter.Bitset {
	clear(c.scratch)
	for _, limit := range limits {
		c.scratch.Or(refused[limit])
	}
	return c.scratch
}
