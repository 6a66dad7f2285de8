package kuadrant

import (
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// A group is Limitador's counters for every limit, and the charges still to come.
type group struct {
	refs    Refs
	limits  []limitState
	pending queue

	outgrowsCache bool
	prefetched    int64 // only so that the compiler keeps prefetch's loads
}

const (
	cachedRefs = 1 << 15
	lookahead  = 128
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

func newGroup(limits []limiter.Limit, ratesOf [][]Rate, keyed []bool, claims Refs, replicas int) *group {
	g := &group{refs: claims, outgrowsCache: len(claims.all) > cachedRefs}
	for limit, l := range limits {
		rates := ratesOf[limit]
		c := limitState{tokens: l.Tokens, rates: rates, replicas: make([]store, replicas), worst: make([]limiter.Window, len(rates))}
		c.keyed = keyed[limit]
		for i := range c.replicas {
			c.replicas[i].windows = make([]window, len(l.Keys.Names)*len(rates))
		}
		g.limits = append(g.limits, c)
	}
	return g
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

// full serves both kinds: one more request fits, and a token check passes, while used < limit.
func (c *limitState) full(at time.Duration, replica uint8, key int32) bool {
	for i, w := range c.windows(replica, key) {
		if w.spent(at) >= c.rates[i].Limit {
			return true
		}
	}
	return false
}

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
		if w.used += amount; w.used > c.worst[i].Spent && rate.Length > 0 {
			c.worst[i] = limiter.Window{Key: key, Start: w.end - rate.Length, Spent: w.used, Length: rate.Window, Allowed: rate.Limit}
		}
	}
}

// Decide implements limiter.Group.
func (g *group) Decide(events []limiter.Event, first int, refused []bitset.Bits) {
	for i := first; i < len(events); i++ {
		if g.outgrowsCache && i%lookahead == 0 {
			g.prefetch(events[i:min(len(events), i+lookahead)])
		}
		event := &events[i]
		if !event.Reaches() {
			continue
		}
		if g.pending.due(event.At) {
			g.settle(event.At)
		}
		claims := g.refs.of(event.Sender)
		tooManyRequests, tooManyTokens := false, false
		for _, claim := range claims {
			if c := &g.limits[claim.Limit]; !c.unenforced && c.full(event.At, event.Replica, claim.Key) {
				refused[claim.Limit].Set(i)
				tooManyRequests, tooManyTokens = tooManyRequests || !c.tokens, tooManyTokens || c.tokens
			}
		}
		if tooManyRequests {
			g.openNew(event, claims)
			continue
		}
		// The two kinds are separate calls, so a request that is refused for tokens still counts as a request.
		for _, claim := range claims {
			switch c := &g.limits[claim.Limit]; {
			case c.unenforced:
			case !c.tokens:
				c.spend(event.At, event.Replica, claim.Key, 1)
			case !tooManyTokens && event.Tokens != limiter.NoTokens:
				g.pending.push(chargeFor(event, claim))
			}
		}
	}
}

// openNew follows a rejected request. Limitador makes a keyed counter when it first looks for it, which opens
// its windows at 0. A counter that it already has stays as it is, even if its windows have ended.
func (g *group) openNew(event *limiter.Event, claims []Ref) {
	for _, claim := range claims {
		c := &g.limits[claim.Limit]
		if c.keyed && !c.tokens && !c.unenforced && c.windows(event.Replica, claim.Key)[0] == (window{}) {
			c.spend(event.At, event.Replica, claim.Key, 0)
		}
	}
}

// prefetch reads what the events will need, in loops that have no verdict to wait for, so that their cache misses overlap.
func (g *group) prefetch(events []limiter.Event) {
	var starts [lookahead]int
	for i := range events {
		starts[i] = min(g.refs.starts[events[i].Sender], len(g.refs.all)-1)
	}
	var firsts [lookahead]Ref
	for i := range events {
		firsts[i] = g.refs.all[starts[i]]
	}
	var sum int64
	for i, claim := range firsts[:len(events)] {
		sum += g.limits[claim.Limit].windows(events[i].Replica, claim.Key)[0].used
	}
	g.prefetched = sum
}

// chargeFor returns what a response with usage reports. Limitador reads a cost of 0 as 1.
func chargeFor(event *limiter.Event, claim Ref) charge {
	return charge{at: event.At + event.Latency, Ref: claim, tokens: max(1, event.Tokens), replica: event.Replica}
}

// settle charges the responses that have ended by a time.
func (g *group) settle(at time.Duration) {
	for g.pending.due(at) {
		c := g.pending.pop()
		g.limits[c.Limit].spend(c.at, c.replica, c.Key, int64(c.tokens))
	}
}

// Enforce implements limiter.Group.
func (g *group) Enforce(limit int, on bool) { g.limits[limit].unenforced = !on }

// Reset implements limiter.Group.
func (g *group) Reset(at time.Duration, limit, replica int) {
	g.settle(at - 1)
	c := &g.limits[limit]
	s := &c.replicas[replica]
	for _, key := range s.written {
		clear(c.windows(uint8(replica), key))
	}
	s.written = s.written[:0]
}

// Remaining implements limiter.Group for the rate that is tightest per second.
func (g *group) Remaining(at time.Duration, limit, replica int, key int32) float64 {
	g.settle(at)
	c := &g.limits[limit]
	rate := Tightest(c.rates)
	return float64(c.rates[rate].Limit - c.windows(uint8(replica), key)[rate].spent(at))
}

// ClearStats implements limiter.Group.
func (g *group) ClearStats() {
	for _, c := range g.limits {
		clear(c.worst)
	}
}

// Stats implements limiter.Group.
func (g *group) Stats() []limiter.Stats {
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
