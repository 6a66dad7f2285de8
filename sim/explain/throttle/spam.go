package throttle

import (
	"strings"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
)

// findFiltered finds the objects whose events used up a spam filter's tokens and went no further.
func findFiltered(t *sim.Traffic, clients []int32) (found []HeldBack) {
	objects := numberBy(t.Senders, clients, objectAttributes)
	positions := map[int32]int{} // by client
	// The recorder of events.k8s.io has no spam filter.
	filtered := func(event *limiter.Event) bool { return event.Observed != limiter.Exempt }
	for _, w := range writesBy(t, objects, client.SpamBurst, filtered) {
		name, _ := t.Senders.Columns["object.name"].Value(w.sender)
		if name == "" || !stopsAtSpamBurst(w) {
			continue
		}
		position, known := positions[clients[w.sender]]
		if !known {
			h := named(HeldBack{Cause: SpamFilter, From: sim.Seconds(w.times[0])}, t.Senders, w.sender)
			kind, _ := t.Senders.Columns["object.kind"].Value(w.sender)
			h.Namespace, _ = t.Senders.Columns["namespace"].Value(w.sender)
			h.Object = strings.TrimSpace(kind + " " + name)
			position, positions[clients[w.sender]] = len(found), len(found)
			found = append(found, h)
		}
		h := &found[position]
		h.Objects++
		h.Events += int64(len(w.times))
		h.To = max(h.To, sim.Seconds(w.times[len(w.times)-1]))
	}
	return found
}

// stopsAtSpamBurst allows for the filter's two buckets, one for Normal events and one for Warnings,
// since a trace does not say which an event is.
func stopsAtSpamBurst(w writes) bool {
	const burst, jitter = client.SpamBurst, 0.05
	perSecond := 1 / client.SpamRefill.Seconds()
	for buckets := 1.0; buckets <= 2; buckets++ {
		most := deepest(w.times, buckets*perSecond)
		if most > buckets*(burst-1) && most <= buckets*burst+jitter {
			return true
		}
	}
	// One bucket may be empty while the other is in use. Then writes go on for a long time, at about the refill's pace.
	most := deepest(w.times, 2*perSecond)
	return most > burst-1 && most <= 2*burst && pacedByRefill(w)
}

// pacedByRefill reports whether the last few writes each came about one refill after an earlier one.
func pacedByRefill(w writes) bool {
	const checked, tolerance = 3, client.SpamRefill / 10
	for i := len(w.times) - checked; i < len(w.times); i++ {
		paced := false
		for _, earlier := range w.times[i-checked : i] {
			paced = paced || (w.times[i]-earlier-client.SpamRefill).Abs() <= tolerance
		}
		if !paced {
			return false
		}
	}
	return true
}
