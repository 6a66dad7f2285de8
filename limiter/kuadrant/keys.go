package kuadrant

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// A keyTable numbers the counters of one limit: one for each route and each combination of values.
type keyTable struct {
	counters    []*Evaluator
	neverCounts bool    // Limitador never counts for it
	of          []int32 // by sender
	steps       []Pairs // the route, then each counter in turn
	examples    []example
}

// An example is a sender that has a key, from which to name the key.
type example struct{ sender, route int32 }

func newKeyTable(senders int, counters []*Evaluator, inert bool) *keyTable {
	return &keyTable{counters: counters, neverCounts: inert, of: slices.Repeat([]int32{limiter.NotCovered}, senders), steps: make([]Pairs, 1+len(counters))}
}

// evaluateCounters returns the first failure, or isTrue.
func (m *keyTable) evaluateCounters(sender int32) Outcome {
	for _, counter := range m.counters {
		if o := counter.Outcome(sender); o.Failed() {
			return o
		}
	}
	return True
}

func (m *keyTable) assign(sender, route int32) {
	if m.neverCounts {
		return
	}
	key := m.steps[0].ID(0, route)
	for i, counter := range m.counters {
		key = m.steps[1+i].ID(key, int32(counter.Outcome(sender)))
	}
	if m.of[sender] = key; int(key) == len(m.examples) {
		m.examples = append(m.examples, example{sender, route})
	}
}

// finish names the keys: by their values, and by their route if there are several.
func (m *keyTable) finish(routes []string) *limiter.Keys {
	keys := &limiter.Keys{Of: m.of, Names: make([]string, len(m.examples))}
	severalRoutes := m.steps[0].Count > 1
	var parts []string
	for key, e := range m.examples {
		parts = parts[:0]
		for _, counter := range m.counters {
			parts = append(parts, counter.ShownText(e.sender))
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

// A Ref is one counter that a sender's requests go to.
type Ref struct{ Limit, Key int32 }

// Refs lists them by sender, so that a request meets only the limits that apply to it.
type Refs struct {
	starts []int
	all    []Ref
}

func NewRefs(senders int, keys []*limiter.Keys) Refs {
	c := Refs{starts: make([]int, senders+1), all: make([]Ref, 0, senders)}
	for sender := range senders {
		for limit, k := range keys {
			if key := k.Of[sender]; key >= 0 {
				c.all = append(c.all, Ref{int32(limit), key})
			}
		}
		c.starts[sender+1] = len(c.all)
	}
	return c
}

func (c *Refs) of(sender int32) []Ref { return c.all[c.starts[sender]:c.starts[sender+1]] }
