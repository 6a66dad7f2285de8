package eventlimit

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// group replays one limit on every replica.
type group struct {
	limit    Limit
	keys     *limiter.Keys
	shape    *shape
	replicas []*buckets
	stats    limiter.Stats
	off      bool
}

func newGroup(l Limit, keys *limiter.Keys, replicas int) *group {
	g := &group{limit: l, keys: keys, shape: newShape(l), replicas: make([]*buckets, replicas)}
	for replica := range g.replicas {
		g.Reset(0, 0, replica)
	}
	return g
}

func (g *group) Decide(events []limiter.Event, first int, refused []limiter.Bitset) {
	if g.off {
		return
	}
	keyOf, bits, shape, replicas := g.keys.Of, refused[0], g.shape, g.replicas
	for i := first; i < len(events); i++ {
		event := &events[i]
		if event.Reaches() && !replicas[event.Replica].get(keyOf[event.Sender], event.At).take(shape, event.At) {
			bits.Set(i)
		}
	}
}

func (g *group) Enforce(_ int, on bool) { g.off = !on }

func (g *group) Reset(_ time.Duration, _, replica int) {
	g.replicas[replica] = newBuckets(len(g.keys.Names), int(g.limit.Buckets()), &g.stats)
}

func (g *group) Remaining(at time.Duration, _, replica int, key int32) float64 {
	if b := g.replicas[replica].peek(key); b != nil {
		return b.tokens(g.shape, at)
	}
	return float64(g.limit.Burst)
}

func (g *group) ClearStats() { g.stats = limiter.Stats{} }

func (g *group) Stats() []limiter.Stats { return []limiter.Stats{g.stats} }
