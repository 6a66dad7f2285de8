package fairness

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/explain/incident"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// withoutWaits returns the log with the time spent in queues taken out of an incident's requests, as far as that
// can be guessed. Most audit logs do not show it, and a replay would take it for work. Each request that was far
// slower than its like in calmer times gets their median duration.
func withoutWaits(in *incident.Incident) *incident.Log {
	const leastCalm, slower = 5, 1.3
	log := in.Limit.Log
	senders := log.Traffic.Senders
	verbs, resources := senders.KeysBy("verb"), senders.KeysBy("resource")
	type likeness struct{ verb, resource int32 }
	like := func(e *limiter.Event) likeness { return likeness{verbs.Of[e.Sender], resources.Of[e.Sender]} }
	from, to := log.Events[in.Decided[0]].At, log.Events[in.Decided[len(in.Decided)-1]].At+memory
	during := func(e *limiter.Event) bool { return e.At >= from && e.At <= to && in.Limit.Keys.Of[e.Sender] >= 0 }

	busy, calm := map[likeness][]time.Duration{}, map[likeness][]time.Duration{}
	for i := range log.Events {
		switch e := &log.Events[i]; {
		case e.Observed != limiter.Admitted:
		case during(e):
			busy[like(e)] = append(busy[like(e)], e.Latency)
		default:
			calm[like(e)] = append(calm[like(e)], e.Latency)
		}
	}
	usual := map[likeness]time.Duration{}
	for key, slow := range busy {
		// With no calm period, the quickest tenth are those that waited least.
		duration := percentile(slow, 10)
		if len(calm[key]) >= leastCalm {
			duration = percentile(calm[key], 50)
		}
		if float64(percentile(slow, 50)) > slower*float64(duration) {
			usual[key] = duration
		}
	}
	edited := *log
	edited.Traffic = sizing.EditEach(log.Traffic, func(e *limiter.Event) {
		if duration, known := usual[like(e)]; known && during(e) {
			e.Latency = duration
		}
	})
	return &edited
}

func percentile(durations []time.Duration, percent int) time.Duration {
	slices.Sort(durations)
	return durations[len(durations)*percent/100]
}
