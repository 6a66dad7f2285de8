package plan

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// A row is an event with its attributes spelt out.
type row struct {
	at                      time.Duration
	namespace, user, object string
	stream                  uint16
	replica                 uint8
	noisy                   bool
	verdict                 limiter.Verdict
}

func (r row) key(typ eventlimit.Type) string {
	return map[eventlimit.Type]string{eventlimit.Namespace: r.namespace, eventlimit.User: r.user, eventlimit.SourceAndObject: r.namespace + r.object}[typ]
}

// every repeats a row at a fixed step, starting at its time.
func every(step time.Duration, n int, r row) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = r
		rows[i].at += time.Duration(i) * step
	}
	return rows
}

// flooding marks rows as the noisy stream.
func flooding(rows []row) []row {
	for i := range rows {
		rows[i].noisy, rows[i].stream = true, 1
	}
	return rows
}

func merged(parts ...[]row) []row {
	rows := slices.Concat(parts...)
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.at, b.at) })
	return rows
}

func trafficOf(parts ...[]row) *sim.Traffic {
	rows := merged(parts...)
	t := &sim.Traffic{Name: "test", Streams: []string{"quiet", "flood"}, Replicas: 1, End: rows[len(rows)-1].at}
	t.Senders = &limiter.Senders{Columns: map[string]limiter.Column{}}
	events, ids := make([]limiter.Event, len(rows)), map[[3]string]int32{}
	for i, r := range rows {
		values := [3]string{r.namespace, r.user, r.object}
		if _, known := ids[values]; !known {
			ids[values] = int32(len(ids))
			for a, name := range []string{"namespace", "user", "object.name"} {
				c := t.Senders.Columns[name]
				t.Senders.Columns[name] = limiter.Column{Values: append(c.Values, values[a]), IDs: append(c.IDs, ids[values])}
			}
		}
		events[i] = limiter.Event{At: r.at, Sender: ids[values], Stream: r.stream, Replica: r.replica, Noisy: r.noisy, Observed: r.verdict}
		t.Replicas = max(t.Replicas, int(r.replica)+1)
	}
	t.Senders.Count, t.Open = len(ids), sim.Stored(events)
	return t
}

// randomRows makes stretches of ties, exact refill instants, gaps a nanosecond off them, and chance arrivals.
func randomRows(r *rand.Rand) []row {
	var rows []row
	var at time.Duration
	keys := 1 + r.IntN(4)
	for range 1 + r.IntN(6) {
		step, style := time.Second/time.Duration(1+r.IntN(40)), r.IntN(5)
		for range 1 + r.IntN(60) {
			at += []time.Duration{0, step, step - 1, step + 1, time.Duration(r.ExpFloat64() * float64(step))}[style]
			next := row{at: at, namespace: fmt.Sprint("n", r.IntN(keys)), user: fmt.Sprint("u", r.IntN(keys)), object: fmt.Sprint("o", r.IntN(2)), replica: uint8(r.IntN(2))}
			if len(rows) > 0 && r.IntN(20) == 0 {
				next.verdict = []limiter.Verdict{limiter.Exempt, limiter.Failed, limiter.Rejected}[r.IntN(3)]
			}
			rows = append(rows, next)
		}
		at += time.Duration(r.IntN(3)) * time.Second
	}
	return rows
}

// exactly asks for the minimum of the two broadest types.
var exactly = Options{Types: eventlimit.Types[:2]}

// mustPlan plans with no headroom, unless the options have some.
func mustPlan(t *testing.T, traffic *sim.Traffic, o Options, current ...eventlimit.Limit) *Plan {
	t.Helper()
	o.Headroom = cmp.Or(o.Headroom, 1)
	p, err := Make(t.Context(), traffic, eventlimit.Policy(current), o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func found(p *Plan, rule string) string {
	for _, f := range p.Findings {
		if f.Rule == rule {
			return f.Message
		}
	}
	return ""
}
