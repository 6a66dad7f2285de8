package kuadrant

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// A meter numbers the counters of one limit: one for each route and each combination of values.
type meter struct {
	counters []*evaluator
	inert    bool    // Limitador never counts for it
	of       []int32 // by sender
	steps    []pairs // the route, then each counter in turn
	examples []example
}

// An example is a sender that has a key, from which to name the key.
type example struct{ sender, route int32 }

func newMeter(senders int, counters []*evaluator, inert bool) *meter {
	return &meter{counters: counters, inert: inert, of: slices.Repeat([]int32{limiter.NotCovered}, senders), steps: make([]pairs, 1+len(counters))}
}

// evaluateCounters returns the first failure, or isTrue.
func (m *meter) evaluateCounters(sender int32) outcome {
	for _, counter := range m.counters {
		if o := counter.outcome(sender); o.failed() {
			return o
		}
	}
	return isTrue
}

func (m *meter) assign(sender, route int32) {
	if m.inert {
		return
	}
	key := m.steps[0].id(0, route)
	for i, counter := range m.counters {
		key = m.steps[1+i].id(key, int32(counter.outcome(sender)))
	}
	if m.of[sender] = key; int(key) == len(m.examples) {
		m.examples = append(m.examples, example{sender, route})
	}
}

// finish names the keys: by their values, and by their route if there are several.
func (m *meter) finish(routes []string) *limiter.Keys {
	keys := &limiter.Keys{Of: m.of, Names: make([]string, len(m.examples))}
	severalRoutes := m.steps[0].count > 1
	var parts []string
	for key, e := range m.examples {
		parts = parts[:0]
		for _, counter := range m.counters {
			parts = append(parts, counter.shownText(e.sender))
		}
		if severalRoutes {
			parts = append(parts, "route "+cmp.Or(routes[e.route], "(unset)"))
		}
		for i, part := range parts {
			if len(parts) > 1 && strings.ContainsAny(part, `,"`) {
				parts[i] = strconv.Quote(part)
			}
		}
		keys.Names[key] = strings.Join(parts, ", ")
	}
	return keys
}

// A claim is one counter that a sender's requests go to.
type claim struct{ limit, key int32 }

// claims lists them by sender, so that a request meets only the limits that apply to it.
type claims struct {
	starts []int
	all    []claim
}

func newClaims(senders int, keys []*limiter.Keys) claims {
	c := claims{starts: make([]int, senders+1), all: make([]claim, 0, senders)}
	for sender := range senders {
		for limit, k := range keys {
			if key := k.Of[sender]; key >= 0 {
				c.all = append(c.all, claim{int32(limit), key})
			}
		}
		c.starts[sender+1] = len(c.all)
	}
	return c
}

func (c *claims) of(sender int32) []claim { return c.all[c.starts[sender]:c.starts[sender+1]] }
