package counter

import (
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/radixheap"
)

// A Group is Limitador's counters for every limit, and the charges still to come.
type Group struct {
	refs    Refs
	limits  []limitState
	pending radixheap.Heap[charge]

	outgrowsCache bool
	prefetched    int64 // only so that the compiler keeps prefetch's loads
}

const (
	cachedRefs = 1 << 15 // about as many as a CPU cache holds, with their windows
	lookahead  = 128     // events to prefetch for at a time
)

// limitState is the state of one limit.
type limitState struct {
	tokens, unenforced bool
	keyed              bool // it has counter expressions
	rates              []Rate
	replicas           []store
	worst              []limiter.Window // by rate
}

// A store holds one limit's windows on one replica.
type store struct {
	windows []window // by key, then rate
	written []int32  // the keys in use, so that a reset costs no more than the traffic before it
}

// A window is open until its end, and then reads 0. The zero window has never been opened.
type window struct {
	end  time.Duration
	used int64
}

// A charge is the usage of a response that has yet to end.
type charge struct {
	Ref
	tokens  int32
	replica uint8
}

// NewGroup returns counters that have never been written to.
func NewGroup(limits []Limit, refs Refs, replicas int) *Group {
	g := &Group{refs: refs, outgrowsCache: len(refs.all) > cachedRefs}
	for _, l := range limits {
		g.limits = append(g.limits, newLimitState(l, replicas))
	}
	return g
}

func newLimitState(l Limit, replicas int) limitState {
	c := limitState{
		tokens: l.Tokens, keyed: l.Keyed, rates: l.Rates,
		replicas: make([]store, replicas), worst: make([]limiter.Window, len(l.Rates)),
	}
	for i := range c.replicas {
		c.replicas[i].windows = make([]window, l.Keys*len(l.Rates))
	}
	return c
}

func (c *limitState) windows(replica uint8, key int32) []window {
	return c.replicas[replica].windows[int(key)*len(c.rates):][:len(c.rates)]
}

func (w window) spent(at time.Duration) int64 {
	if at < w.end {
		return w.used
	}
	return 0
}

// full reports whether any window has no room. A request limit and a token check both pass while used < limit.
func (c *limitState) full(at time.Duration, replica uint8, key int32) bool {
	for i, w := range c.windows(replica, key) {
		if w.spent(at) >= c.rates[i].Limit {
			return true
		}
	}
	return false
}

// spend adds to each of a key's windows, after it opens a new one in place of any that has ended.
func (c *limitState) spend(at time.Duration, replica uint8, key int32, amount int64) {
	windows := c.windows(replica, key)
	if windows[0] == (window{}) {
		c.replicas[replica].written = append(c.replicas[replica].written, key)
	}
	for i := range windows {
		w, rate := &windows[i], &c.rates[i]
		if at >= w.end {
			*w = window{end: at - at%time.Microsecond + rate.Length} // Limitador's clock counts microseconds
		}
		w.used += amount
		if w.used > c.worst[i].Spent && rate.Length > 0 {
			c.worst[i] = limiter.Window{
				Key: key, Start: w.end - rate.Length, Spent: w.used, Length: rate.Window, Allowed: rate.Limit,
			}
		}
	}
}

// Decide implements limiter.Group.
func (g *Group) Decide(events []limiter.Event, first int, rejected []bitset.Bits) {
	for i := first; i < len(events); i++ {
		if g.outgrowsCache && i%lookahead == 0 {
			g.prefetch(events[i:min(len(events), i+lookahead)])
		}
		event := &events[i]
		if !event.Reaches() {
			continue
		}
		if g.pending.Due(event.At) {
			g.settle(event.At)
		}
		refs := g.refs.of(event.Sender)
		tooManyRequests, tooManyTokens := false, false
		for _, ref := range refs {
			if c := &g.limits[ref.Limit]; !c.unenforced && c.full(event.At, event.Replica, ref.Key) {
				rejected[ref.Limit].Set(i)
				tooManyRequests, tooManyTokens = tooManyRequests || !c.tokens, tooManyTokens || c.tokens
			}
		}
		if tooManyRequests {
			g.openNew(event, refs)
			continue
		}
		// The two kinds are separate calls, so a request that is rejected for tokens still counts as a request.
		for _, ref := range refs {
			switch c := &g.limits[ref.Limit]; {
			case c.unenforced:
			case !c.tokens:
				c.spend(event.At, event.Replica, ref.Key, 1)
			case !tooManyTokens && event.Tokens != limiter.NoTokens:
				g.pending.Push(chargeFor(event, ref))
			}
		}
	}
}

// openNew follows a rejected request. Limitador makes a keyed counter when it first looks for it, which opens
// its windows at 0. A counter that it already has stays as it is, even if its windows have ended.
func (g *Group) openNew(event *limiter.Event, refs []Ref) {
	for _, ref := range refs {
		c := &g.limits[ref.Limit]
		if c.keyed && !c.tokens && !c.unenforced && c.windows(event.Replica, ref.Key)[0] == (window{}) {
			c.spend(event.At, event.Replica, ref.Key, 0)
		}
	}
}

// prefetch reads the memory that the events will need. Its loops wait for no verdict, so their cache misses overlap.
func (g *Group) prefetch(events []limiter.Event) {
	var starts [lookahead]int
	for i := range events {
		starts[i] = min(g.refs.starts[events[i].Sender], len(g.refs.all)-1)
	}
	var firsts [lookahead]Ref
	for i := range events {
		firsts[i] = g.refs.all[starts[i]]
	}
	var sum int64
	for i, ref := range firsts[:len(events)] {
		sum += g.limits[ref.Limit].windows(events[i].Replica, ref.Key)[0].used
	}
	g.prefetched = sum
}

// chargeFor returns when a response with usage ends, and what it then reports. Limitador reads a cost of 0 as 1.
func chargeFor(event *limiter.Event, ref Ref) (time.Duration, charge) {
	return event.At + event.Latency, charge{Ref: ref, tokens: max(1, event.Tokens), replica: event.Replica}
}

// settle charges the responses that have ended by a time.
func (g *Group) settle(at time.Duration) {
	for g.pending.Due(at) {
		landed, c := g.pending.Pop()
		g.limits[c.Limit].spend(landed, c.replica, c.Key, int64(c.tokens))
	}
}

// Enforce implements limiter.Group.
func (g *Group) Enforce(limit int, on bool) { g.limits[limit].unenforced = !on }

// Reset implements limiter.Group.
func (g *Group) Reset(at time.Duration, limit, replica int) {
	g.settle(at - 1)
	c := &g.limits[limit]
	s := &c.replicas[replica]
	for _, key := range s.written {
		clear(c.windows(uint8(replica), key))
	}
	s.written = s.written[:0]
}

// Remaining implements limiter.Group for the rate that is tightest per second.
func (g *Group) Remaining(at time.Duration, limit, replica int, key int32) float64 {
	g.settle(at)
	c := &g.limits[limit]
	rate := Tightest(c.rates)
	return float64(c.rates[rate].Limit - c.windows(uint8(replica), key)[rate].spent(at))
}

// ClearStats implements limiter.Group.
func (g *Group) ClearStats() {
	for _, c := range g.limits {
		clear(c.worst)
	}
}

// Stats implements limiter.Group.
func (g *Group) Stats() []limiter.Stats {
	g.settle(limiter.Forever)
	stats := make([]limiter.Stats, len(g.limits))
	for i, c := range g.limits {
		stats[i].Numbers = []limiter.Number{{Key: "evictions"}} // counters are never evicted
		for _, w := range c.worst {
			if w.Spent > 0 && (stats[i].Worst == nil || w.Multiple() > stats[i].Worst.Multiple()) {
				stats[i].Worst = &w
			}
		}
	}
	return stats
}
