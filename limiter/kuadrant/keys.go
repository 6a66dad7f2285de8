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

func newKeyTable(senders int, counters []*expr.Evaluator, neverCounts bool) *keyTable {
	return &keyTable{
		counters: counters, neverCounts: neverCounts,
		of: slices.Repeat([]int32{limiter.NotCovered}, senders), steps: make([]numbering.Pairs, 1+len(counters)),
	}
}

// evaluateCounters returns the first failure, or expr.True.
func (t *keyTable) evaluateCounters(sender int32) expr.Outcome {
	for _, v := range t.counters {
		if o := v.Outcome(sender); o.Failed() {
			return o
		}
	}
	return expr.True
}

func (t *keyTable) assign(sender, route int32) {
	if t.neverCounts {
		return
	}
	key := t.steps[0].ID(0, route)
	for i, v := range t.counters {
		key = t.steps[1+i].ID(key, int32(v.Outcome(sender)))
	}
	t.of[sender] = key
	if int(key) == len(t.examples) {
		t.examples = append(t.examples, example{sender, route})
	}
}

// finish names the keys: by their values, and by their route if there are several.
func (t *keyTable) finish(routes []string) *limiter.Keys {
	keys := &limiter.Keys{Of: t.of, Names: make([]string, len(t.examples))}
	severalRoutes := t.steps[0].Count > 1
	var parts []string
	for key, e := range t.examples {
		parts = parts[:0]
		for _, v := range t.counters {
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
