package kuadrant

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/numbering"
)

// A keyTable numbers the counters of one limit: one for each route and each combination of values.
type keyTable struct {
	counters    []*expr.Evaluator
	neverCounts bool              // Limitador never counts for it
	of          []int32           // by sender
	steps       []numbering.Pairs // the route, then each counter in turn
	examples    []example
}

// An example is a sender that has a key, from which to name the key.
type example struct{ sender, route int32 }

func newKeyTable(senders int, counters []*expr.Evaluator, inert bool) *keyTable {
	return &keyTable{counters: counters, neverCounts: inert, of: slices.Repeat([]int32{limiter.NotCovered}, senders),
		steps: make([]numbering.Pairs, 1+len(counters))}
}

// evaluateCounters returns the first failure, or expr.True.
func (m *keyTable) evaluateCounters(sender int32) expr.Outcome {
	for _, v := range m.counters {
		if o := v.Outcome(sender); o.Failed() {
			return o
		}
	}
	return expr.True
}

func (m *keyTable) assign(sender, route int32) {
	if m.neverCounts {
		return
	}
	key := m.steps[0].ID(0, route)
	for i, v := range m.counters {
		key = m.steps[1+i].ID(key, int32(v.Outcome(sender)))
	}
	m.of[sender] = key
	if int(key) == len(m.examples) {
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
		for _, v := range m.counters {
			parts = append(parts, v.ShownText(e.sender))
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
