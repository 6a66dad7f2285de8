// Package throttle finds the senders of events that look held back by their own client.
//
// What a client delays or drops never reaches a server's log. The writes that do arrive
// show the shape of the client's token bucket, so each finding is a likeness and no proof.
package throttle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// A Cause is the part of a client that holds events back.
type Cause string

// The causes.
const (
	Throttle   Cause = "throttle"   // the client's qps and burst, which delay writes
	SpamFilter Cause = "spamFilter" // the recorder's filter, which drops events about one object
)

// HeldBack is a client whose writes have the shape of one of its own limits.
type HeldBack struct {
	Cause     Cause       `json:"cause"`
	User      string      `json:"user,omitempty"`
	Component string      `json:"component,omitempty"`
	Host      string      `json:"host,omitempty"`
	From      sim.Seconds `json:"from"`
	To        sim.Seconds `json:"to"`
	Events    int64       `json:"events"` // the writes that have the shape

	QPS   float64 `json:"qps,omitempty"` // for a throttle
	Burst float64 `json:"burst,omitempty"`

	Objects   int64  `json:"objects,omitempty"` // for a spam filter: how many, and the first of them
	Namespace string `json:"namespace,omitempty"`
	Object    string `json:"object,omitempty"`
}

// Client names the sender in a sentence.
func (h *HeldBack) Client() string {
	name := h.Component
	if h.Host != "" {
		name = strings.TrimSpace(name + " on " + h.Host)
	}
	switch {
	case name == "":
		return "user " + cmp.Or(h.User, "unknown")
	case h.User == "":
		return name
	}
	return fmt.Sprintf("%s (user %s)", name, h.User)
}

// The attributes that tell clients apart, and the objects of one client.
var (
	clientAttributes = []string{"user", "source.component", "source.host", limiter.APIAttribute}
	objectAttributes = []string{"namespace", "object.kind", "object.name", "object.uid"}
)

// AreEvents reports whether the traffic has the attributes of Kubernetes events.
func AreEvents(t *sim.Traffic) bool {
	return t.Senders.Columns["namespace"].IDs != nil || t.Senders.Columns["source.component"].IDs != nil
}

// SeesObjects reports whether the traffic shows what its events are about, without which no spam filter can be seen.
func SeesObjects(t *sim.Traffic) bool { return t.Senders.Columns["object.name"].IDs != nil }

// Find returns the clients that look held back, those with the most such writes first.
func Find(t *sim.Traffic) []HeldBack {
	found := []HeldBack{}
	clients := numberBy(t.Senders, make([]int32, t.Senders.Count), clientAttributes)
	for _, w := range writesBy(t, clients, leastPaced, func(*limiter.Event) bool { return true }) {
		h, is := throttled(w.times)
		h = named(h, t.Senders, w.sender)
		if is && !pacedByControllers(h) {
			found = append(found, h)
		}
	}
	if SeesObjects(t) {
		found = append(found, findFiltered(t, clients)...)
	}
	slices.SortStableFunc(found, func(a, b HeldBack) int { return cmp.Compare(b.Events, a.Events) })
	return found
}

// pacedByControllers reports whether a steady pace is the scheduler's, and is below its own throttle.
// It writes an event for each pod, and pods come at the pace of the controller manager's throttle.
func pacedByControllers(h HeldBack) bool {
	const schedulerQPS = 50
	return h.User == "system:kube-scheduler" && h.QPS < schedulerQPS
}

func named(h HeldBack, senders *limiter.Senders, sender int32) HeldBack {
	h.User, _ = senders.Columns["user"].Value(sender)
	h.Component, _ = senders.Columns["source.component"].Value(sender)
	h.Host, _ = senders.Columns["source.host"].Value(sender)
	return h
}

// numberBy splits groups of senders by more attributes, and returns each sender's new group.
func numberBy(senders *limiter.Senders, groups []int32, attributes []string) []int32 {
	groups = slices.Clone(groups)
	for _, attribute := range attributes {
		keys := senders.KeysBy(attribute)
		if len(keys.Names) == 1 {
			continue
		}
		numbers := make(map[[2]int32]int32, len(keys.Names))
		for sender, group := range groups {
			pair := [2]int32{group, keys.Of[sender]}
			number, known := numbers[pair]
			if !known {
				number = int32(len(numbers))
				numbers[pair] = number
			}
			groups[sender] = number
		}
	}
	return groups
}

// writes are the times of one group's writes, and one of its senders.
type writes struct {
	sender int32
	times  []time.Duration
}

// writesBy returns the chosen writes of each group that has at least so many.
func writesBy(t *sim.Traffic, groups []int32, least int32, chosen func(*limiter.Event) bool) (all []writes) {
	counts := make([]int32, len(groups))
	for event := range t.Events {
		if chosen(event) {
			counts[groups[event.Sender]]++
		}
	}
	positions := make([]int32, len(groups)) // counting from 1
	for event := range t.Events {
		group := groups[event.Sender]
		if counts[group] < least || !chosen(event) {
			continue
		}
		if positions[group] == 0 {
			all = append(all, writes{event.Sender, make([]time.Duration, 0, counts[group])})
			positions[group] = int32(len(all))
		}
		w := &all[positions[group]-1]
		w.times = append(w.times, event.At)
	}
	return all
}

// deficits yields, after each write, how far a bucket with no bound on its size is below full.
func deficits(times []time.Duration, rate float64) func(yield func(int, float64) bool) {
	return func(yield func(int, float64) bool) {
		deficit := 0.0
		for i, at := range times {
			deficit -= rate * (at - times[max(0, i-1)]).Seconds()
			if deficit < 0 {
				deficit = 0
			}
			deficit++
			if !yield(i, deficit) {
				return
			}
		}
	}
}

// deepest returns the greatest of the deficits.
func deepest(times []time.Duration, rate float64) (most float64) {
	for _, deficit := range deficits(times, rate) {
		most = max(most, deficit)
	}
	return most
}
