// Package rows makes traffic for tests from events with their attributes spelt out.
package rows

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Row is an event with its attributes spelt out.
type Row struct {
	At                      time.Duration
	Namespace, User, Object string
	Stream                  uint16
	Replica                 uint8
	Noisy                   bool
	Verdict                 limiter.Verdict
}

// Every repeats a row at a fixed step, starting at its time.
func Every(step time.Duration, n int, r Row) []Row {
	rows := make([]Row, n)
	for i := range rows {
		rows[i] = r
		rows[i].At += time.Duration(i) * step
	}
	return rows
}

// Flooding marks rows as the noisy stream.
func Flooding(rows []Row) []Row {
	for i := range rows {
		rows[i].Noisy, rows[i].Stream = true, 1
	}
	return rows
}

// Merged joins rows in time order.
func Merged(parts ...[]Row) []Row {
	rows := slices.Concat(parts...)
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.At, b.At) })
	return rows
}

// Traffic makes traffic of rows, with the streams quiet and flood.
func Traffic(parts ...[]Row) *sim.Traffic {
	rows := Merged(parts...)
	t := &sim.Traffic{Name: "test", Streams: []string{"quiet", "flood"}, Replicas: 1, End: rows[len(rows)-1].At}
	t.Senders = &limiter.Senders{Columns: map[string]limiter.Column{}}
	events, ids := make([]limiter.Event, len(rows)), map[[3]string]int32{}
	for i, r := range rows {
		values := [3]string{r.Namespace, r.User, r.Object}
		if _, known := ids[values]; !known {
			ids[values] = int32(len(ids))
			for a, name := range []string{"namespace", "user", "object.name"} {
				c := t.Senders.Columns[name]
				t.Senders.Columns[name] = limiter.Column{
					Values: append(c.Values, values[a]), IDs: append(c.IDs, ids[values]),
				}
			}
		}
		events[i] = limiter.Event{
			At: r.At, Sender: ids[values], Stream: r.Stream, Replica: r.Replica, Noisy: r.Noisy, Observed: r.Verdict,
		}
		t.Replicas = max(t.Replicas, int(r.Replica)+1)
	}
	t.Senders.Count, t.Open = len(ids), sim.Stored(events)
	return t
}

// Random makes stretches of ties, exact refill instants, gaps a nanosecond off them, and chance arrivals.
func Random(r *rand.Rand) []Row {
	var rows []Row
	var at time.Duration
	keys := 1 + r.IntN(4)
	for range 1 + r.IntN(6) {
		step, style := time.Second/time.Duration(1+r.IntN(40)), r.IntN(5)
		for range 1 + r.IntN(60) {
			at += []time.Duration{0, step, step - 1, step + 1, time.Duration(r.ExpFloat64() * float64(step))}[style]
			next := Row{
				At: at, Namespace: fmt.Sprint("n", r.IntN(keys)), User: fmt.Sprint("u", r.IntN(keys)),
				Object: fmt.Sprint("o", r.IntN(2)), Replica: uint8(r.IntN(2)),
			}
			if len(rows) > 0 && r.IntN(20) == 0 {
				next.Verdict = []limiter.Verdict{limiter.Exempt, limiter.Failed, limiter.Rejected}[r.IntN(3)]
			}
			rows = append(rows, next)
		}
		at += time.Duration(r.IntN(3)) * time.Second
	}
	return rows
}

// Tenant sends 2 events a second for five minutes.
func Tenant(namespace, user, object string) []Row {
	return Every(500*time.Millisecond, 600, Row{Namespace: namespace, User: user, Object: object})
}

// Storm sends 200 events a second for 20 seconds, which is more than routine work.
func Storm(at time.Duration, namespace, user, object string) []Row {
	return Flooding(Every(5*time.Millisecond, 4000, Row{
		At: at + 3*time.Millisecond, Namespace: namespace, User: user, Object: object,
	}))
}
